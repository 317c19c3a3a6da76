"""What the tests and the two scripts beside them share: made-up records, a server and a browser."""

import shutil
import socket
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from random import Random

import uvicorn
from playwright.sync_api import sync_playwright

from amaranth_ecc.bench.record import PathStep, Record
from amaranth_ecc.model.catalogue import CURVES

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
TOKEN = "a-token-for-tests"
HOSTILE = "=<img src=x onerror=alert(1)></script>&_$'"
EXAMPLES = Path(__file__).parents[2] / "examples"
DESIGNS = {
    "processor": ["compact", "fast", "tiny", "javeed2023"],
    "multiplier": ["booth4", "moore", "interleaved", "montgomery", "montgomery-lut", "montgomery-dsp"],
}


def record(design, *, luts=1000, cycles=100, seeds=(100.0,), **others):
    """A made-up record. By default its area is its LUTs and its time a hundredth of its cycles."""
    curve = others.get("curve", "secp256r1")
    usual = {
        "kind": "processor",
        "curve": curve,
        "bits": CURVES[curve].field.bits if curve in CURVES else 8,
        "device": "ecp5-85f",
        "status": "ok",
        "measured_at": datetime(2026, 1, 1, tzinfo=UTC),
        "ffs": luts // 2,
        "dsps": 0,
        "brams": 0,
        "slices": luts // 2,
        "interval": cycles,
        "parameters": {"radix": 4, "validate": True},
        "verified": ["400 edge cases", "random back-pressure"],
        "critical_path": [PathStep(signal="total", arrival_ns=0.5), PathStep(signal="added", arrival_ns=9.5)],
        "tools": {"yosys": "0.1", "nextpnr-ecp5": "0.2"},
        "flags": {"yosys": "synth_ecp5 -nowidelut"},
        "logs": {"yosys": "Number of cells: 1000"},
        "netlist_hash": "0123456789abcdef" * 4,
    }
    return Record(design=design, luts=luts, cycles=cycles, seed_fmax_mhz=list(seeds), **(usual | others))


def random_records(count, curves, devices, kinds=tuple(DESIGNS)):
    """Sweeps of the built-in designs, spread evenly over the leaderboards. One in fifty has failed."""
    rng = Random(1)
    slots = [(kind, *slot) for kind in kinds for slot in product(DESIGNS[kind], curves, devices)]
    for number in range(count):
        step, place = divmod(number, len(slots))
        kind, base, curve, device = slots[place]
        luts, clock = int(10 ** rng.uniform(3, 4.5)), rng.uniform(30, 170)
        yield record(
            f"{base}:radix={step}" if step else base,
            luts=luts,
            cycles=int(10 ** rng.uniform(8, 9) / luts),
            seeds=[clock * rng.uniform(0.93, 1.07) for _ in range(3)],
            kind=kind,
            curve=curve,
            device=device,
            logs={"nextpnr": "Info: a line of a log\n" * 100},
            **({"status": "timeout", "reason": "nextpnr was stopped"} if number % 50 == 49 else {}),
        )


@contextmanager
def serving(app):
    """Serve on a free port of this machine, and give the address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def chromium():
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=[*quiet, "--disable-gpu", "--no-first-run"]
        )


def wait_for_charts(page):
    for figure in page.locator("figure").all():
        figure.locator(".main-svg .cartesianlayer .subplot").first.wait_for(state="attached")
