"""``ecdh``, ``sign`` and ``verify-signature``."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from amaranth_ecc.cli.common import DesignArgument, PortOption
from amaranth_ecc.errors import UsageError

if TYPE_CHECKING:
    from amaranth_ecc.host.keys import Key

PASSWORD_VARIABLE = "AMARANTH_ECC_PASSWORD"
_LONGEST_SIGNATURE = 1024

PrivateKeyOption = Annotated[
    Path, typer.Option("--key", metavar="FILE", help="Your private key: PEM or DER.")
]
OutputOption = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]
HashOption = Annotated[str, typer.Option("--hash", metavar="NAME", help="SHA-1, or a SHA-2 or SHA-3 hash.")]
MessageArgument = Annotated[
    typer.FileBinaryRead, typer.Argument(metavar="MESSAGE", help="A file, or - for standard input.")
]


def ecdh(
    design: DesignArgument,
    key: PrivateKeyOption,
    peer: Annotated[Path, typer.Option(metavar="FILE", help="The other side's public key.")],
    output: OutputOption,
    port: PortOption = None,
) -> None:
    """Agree on a secret by ECDH or X25519, and write it for your eyes only."""
    from amaranth_ecc.host import schemes

    _check_output(output, key, peer)
    _write(output, schemes.ecdh(design, _key(key), peer, port=port), 0o600)


def sign(
    design: DesignArgument,
    message: MessageArgument,
    key: PrivateKeyOption,
    output: OutputOption,
    hash: HashOption = "sha256",
    deterministic: Annotated[
        bool, typer.Option("--deterministic", help="Add no randomness to the nonce of RFC 6979.")
    ] = False,
    port: PortOption = None,
) -> None:
    """Sign a file by ECDSA, and write the signature in DER."""
    from amaranth_ecc.host import schemes

    _check_output(output, key, Path(message.name))
    signature = schemes.sign(design, _key(key), message, hash=hash, deterministic=deterministic, port=port)
    _write(output, signature, 0o666)


def verify_signature(
    design: DesignArgument,
    message: MessageArgument,
    key: Annotated[Path, typer.Option(metavar="FILE", help="The signer's public key: PEM or DER.")],
    signature: Annotated[Path, typer.Option(metavar="FILE", help="The signature, in DER.")],
    hash: HashOption = "sha256",
    port: PortOption = None,
) -> None:
    """Check a file's ECDSA signature. The exit status is 1 if it is wrong."""
    from amaranth_ecc.host import schemes

    with signature.open("rb") as file:
        encoded = file.read(_LONGEST_SIGNATURE)
    if schemes.verify_signature(design, _key(key), encoded, message, hash=hash, port=port):
        return print("The signature is valid")
    print("The signature is NOT valid" + ("" if encoded.startswith(b"\x30") else ": it is not in DER"))
    raise typer.Exit(1)


def _key(path: Path) -> "Key":
    from getpass import getpass

    from amaranth_ecc.host.keys import load_key

    def password() -> bytes:
        if PASSWORD_VARIABLE not in os.environ and not sys.stdin.isatty():
            raise UsageError(f"it is encrypted; put its password in {PASSWORD_VARIABLE}")
        return os.fsencode(os.environ.get(PASSWORD_VARIABLE) or getpass(f"Password of {path}: "))

    return load_key(path, password)


def _check_output(output: Path, *inputs: Path) -> None:
    if output.is_dir() or not output.parent.is_dir():
        raise UsageError(
            f"Cannot write {output}: " + ("it is a folder" if output.is_dir() else "no such folder")
        )
    if output.is_file() and any(source.exists() and output.samefile(source) for source in inputs):
        raise UsageError(f"The output would overwrite {output}, which is an input")


def _write(path: Path, content: bytes, mode: int) -> None:
    """Write a new file and rename it, so that an old one lends no permissions and survives a failure."""
    if path.exists() and not path.is_file():  # A pipe or a device.
        path.write_bytes(content)
        return
    path = path.resolve()
    fresh = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with open(fresh, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
        fresh.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        fresh.unlink(missing_ok=True)
