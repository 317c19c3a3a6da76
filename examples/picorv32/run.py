"""A RISC-V CPU verifies an ECDSA signature through the exported C driver, in Verilator.

pip install pythondata-cpu-picorv32
python examples/picorv32/run.py [FOLDER]
"""

import hashlib
import struct
import subprocess
import sys
from pathlib import Path

import pythondata_cpu_picorv32
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils

from amaranth_ecc import export

HERE = Path(__file__).parent.resolve()
MESSAGE = b"firmware image, version 2"


def signed_header() -> str:
    """A fresh key and signature from OpenSSL, as C."""
    key = ec.generate_private_key(ec.SECP256R1())
    point = key.public_key().public_numbers()
    r, s = utils.decode_dss_signature(key.sign(MESSAGE, ec.ECDSA(hashes.SHA256())))
    digest = int.from_bytes(hashlib.sha256(MESSAGE).digest())

    def array(number: int) -> str:
        return "{" + ", ".join(map(hex, number.to_bytes(32))) + "}"

    return (
        f"static const ecc_point public_key = {{{array(point.x)}, {array(point.y)}}};\n"
        f"static const ecc_signature signature = {{{array(r)}, {array(s)}}};\n"
        f"static uint8_t hash[32] = {array(digest)};\n"
    )


def main(folder: Path) -> None:
    def run(*command: str | Path, stdout: int | None = None) -> None:
        subprocess.run(command, cwd=folder, check=True, stdout=stdout)

    export("compact:ecdsa=true", "P-256", folder, bus="wishbone")
    (folder / "signed.h").write_text(signed_header())

    zig = sys.executable, "-m", "ziglang"
    target = "-target", "riscv32-freestanding", "-mcpu=generic_rv32", "-Os", "-nostdlib"
    run(
        *zig,
        "cc",
        *target,
        "-I.",
        "-T",
        HERE / "firmware.ld",
        HERE / "firmware.c",
        "ecc.c",
        "-o",
        "firmware.elf",
    )
    run(*zig, "objcopy", "-O", "binary", "firmware.elf", "firmware.bin")
    image = (folder / "firmware.bin").read_bytes()
    words = struct.iter_unpack("<I", image + bytes(-len(image) % 4))
    (folder / "firmware.hex").write_text("".join(f"{word:08x}\n" for (word,) in words))

    sources = HERE / "soc.v", "ecc.v", Path(pythondata_cpu_picorv32.data_location) / "picorv32.v"
    run("verilator", "--binary", "-Wno-lint", "--top-module", "soc", *sources, stdout=subprocess.DEVNULL)
    run(folder / "obj_dir" / "Vsoc")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "build/picorv32").resolve())
