"""Elliptic-curve hardware for open FPGA toolchains.

Each command is one call here. The modules behind them are imported on first use.
"""

from importlib import import_module
from time import time
from typing import Any

IMPORTED_AT = time()  # A source file newer than this may not be the code that is running.

EXPORTS = {
    "UsageError": "errors",
    "DesignError": "errors",
    "load_curve": "model.parameters",
    "resolve": "catalog",
    "inventory": "cli.inventory",
    "run": "host.cases",
    "open_core": "host.core",
    "verify": "bench.gate",
    "audit": "bench.audit",
    "ecdh": "host.schemes",
    "public_key": "host.schemes",
    "sign": "host.schemes",
    "verify_signature": "host.schemes",
    "build": "deploy.bitstream",
    "emulate": "deploy.emulator",
    "export": "deploy.export",
    "benchmark": "bench.runner",
    "reproduce": "bench.reproduce",
    "list_results": "bench.listing",
    "serve": "bench_server.server",
    "write_site": "bench_server.site",
    "submit": "bench_server.submissions.client",
}


def __getattr__(name: str) -> Any:
    if name not in EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *EXPORTS]
