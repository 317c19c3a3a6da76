"""Times each command and Python call, cold and warm, on small and large inputs. For Linux.

    python benchmarks/commands.py [WORD…]

Only the cases whose commands hold one of the words are run. Cold is an empty AMARANTH_ECC_HOME, with the
YoWASP tools and Zig's own library already compiled. Times are processor seconds of the command and all
its tools, which other programs on the machine hardly change. `tests/web/benchmark.py` times the pages.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from random import Random

COMMAND = "from amaranth_ecc.cli.main import main; raise SystemExit(main())"
# The second call in one program, so that imports are left out.
CALL = """import os, sys, amaranth_ecc as ecc
for _ in range(2):
    start = sum(os.times()[:4])
    ecc.{call}
print(sum(os.times()[:4]) - start, file=open("seconds", "w"))"""


@dataclass(frozen=True)
class Case:
    command: str
    call: str | None = None
    prepare: Callable[[Path], object] = lambda folder: None


def with_cases(count: int) -> Callable[[Path], object]:
    random = Random(count)
    cases = [{name: hex(random.getrandbits(255)) for name in "ab"} for _ in range(count)]
    return lambda folder: (folder / f"{count}.json").write_text(json.dumps(cases))


def with_records(count: int) -> Callable[[Path], object]:
    def prepare(folder: Path) -> None:
        from amaranth_ecc.bench.record import PathStep, Record
        from amaranth_ecc.bench.store import Store

        def made_up(number: int) -> Record:
            size = 1 + number * 7919 % 5000
            figures = dict.fromkeys(("luts", "ffs", "slices", "cycles", "interval"), size)
            where = {"kind": "multiplier", "curve": f"{count}-records", "bits": 256, "device": "ecp5-85f"}
            path = [PathStep(signal=f"total[{bit}]", arrival_ns=bit) for bit in range(4)]
            routed = {"dsps": 0, "brams": 0, "seed_fmax_mhz": [99, 100, 101], "critical_path": path}
            return Record(design=f"design:number={number}", status="ok", **where, **figures, **routed)

        Store(folder / "home" / "results.sqlite").add(*map(made_up, range(count)))

    return prepare


def with_keys(folder: Path) -> None:
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, pem, formats = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM, serialization
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, formats.PrivateFormat.PKCS8, formats.NoEncryption())
    )
    (folder / "peer.pem").write_bytes(
        key.public_key().public_bytes(pem, formats.PublicFormat.SubjectPublicKeyInfo)
    )
    (folder / "message").write_text("A message")
    (folder / "signature").write_bytes(key.sign(b"A message", ec.ECDSA(hashes.SHA256())))


def cases() -> Iterator[Case]:
    yield Case("--help")
    yield Case("list", "inventory()")
    yield Case("results", "list_results()")
    for count in (5_000, 50_000):
        yield Case(f"results --json --curve {count}-records", "list_results()", with_records(count))
    yield Case("reproduce javeed2023", "reproduce('javeed2023')")
    yield Case("site -o site", "write_site('site')")
    for count in (1_000, 10_000):
        command = f"run montgomery-lut --curve P-256 --json --cases {count}.json"
        yield Case(command, f"run('montgomery-lut', 'P-256', '{count}.json')", with_cases(count))
    for curve in ("toy-16", "P-256"):
        yield Case(f"run compact --curve {curve} --k 2a", f"open_core('compact', '{curve}').multiply(42)")
        yield Case(f"verify montgomery-lut --curve {curve}", f"verify('montgomery-lut', '{curve}')")
        yield Case(f"verify compact --curve {curve}", f"verify('compact', '{curve}')")
        yield Case(f"audit compact --curve {curve}", f"audit('compact', '{curve}')")
        yield Case(f"export compact --curve {curve} -o out", f"export('compact', '{curve}', 'out')")
        command = f"bench montgomery-lut --curve {curve} --seeds 1"
        yield Case(command, f"benchmark('montgomery-lut', '{curve}', seeds=1)")
        command = f"build tiny --curve {curve} --board icebreaker -o out"
        yield Case(command, f"build('tiny', '{curve}', 'icebreaker', 'out')")
    yield Case("ecdh compact --key key.pem --peer peer.pem -o secret", prepare=with_keys)
    yield Case("sign compact --key key.pem -o signed message", prepare=with_keys)
    yield Case("verify-signature compact --key peer.pem --signature signature message", prepare=with_keys)
    yield Case("demo")


def spend(folder: Path, *arguments: str) -> tuple[float, float]:
    """The processor seconds of a Python program, and the MB of its largest process."""
    environment = {**os.environ, "AMARANTH_ECC_HOME": str(folder / "home")}
    with (folder / "log").open("w") as log:
        program = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=environment, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(program.pid, 0)
    program.returncode = os.waitstatus_to_exitcode(status)
    if program.returncode:
        raise SystemExit(f"{arguments} failed:\n{(folder / 'log').read_text()[-2000:]}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def row(case: Case, folder: Path) -> str:
    # A child starts with its parent's peak memory, so the inputs are made by a process of their own.
    preparing = get_context("fork").Process(target=case.prepare, args=(folder,))
    preparing.start()
    preparing.join()
    cold, warm = (spend(folder, "-c", COMMAND, *case.command.split()) for _ in range(2))
    call = "–"
    if case.call:
        spend(folder, "-c", CALL.format(call=case.call))
        call = f"{float((folder / 'seconds').read_text()):.2f}"
    return f"| `{case.command}` | {cold[0]:.2f} | {warm[0]:.2f} | {call} | {max(cold[1], warm[1]):.0f} |"


if __name__ == "__main__":
    print("| Command | Cold (s) | Warm (s) | Python call (s) | Largest process (MB) |\n|---|--:|--:|--:|--:|")
    for case in cases():
        if any(word in case.command for word in sys.argv[1:] or [""]):
            with tempfile.TemporaryDirectory() as scratch:
                print(row(case, Path(scratch)), flush=True)
