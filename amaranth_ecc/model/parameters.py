"""A curve by its name, or from the user's own parameter file."""

import json
import os
import re
from base64 import b64decode
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from amaranth_ecc.errors import UsageError
from amaranth_ecc.model.catalogue import CURVES, find_curve
from amaranth_ecc.model.curves import BinaryCurve, Curve, Point, PrimeCurve
from amaranth_ecc.model.fields import BinaryField, PrimeField
from amaranth_ecc.model.numbers import parse_hex
from amaranth_ecc.model.validation import domain_fault, largest_cofactor

LARGEST_FILE_BYTES = 65536
_PEM = re.compile(rb"-----BEGIN (?:EC|SM2) PARAMETERS-----([^-]*)-----END")
_DER_TAGS = (b"\x30", b"\x06")
_REQUIRED = ("a", "b", "gx", "gy", "n")


def load_curve(source: Curve | str | os.PathLike[str]) -> Curve:
    """The catalogue's curve of that name, or else the validated curve in that JSON, PEM or DER file.

    A file's curve is named after the file and a hash of its parameters, unless the catalogue has it.
    """
    if isinstance(source, Curve):
        return source
    if isinstance(source, str):
        try:
            return find_curve(source)
        except UsageError:
            if not (os.path.isfile(source) or re.search(r"[/\\.]", source)):
                raise
    path = Path(source)
    try:
        with path.open("rb") as file:
            return parse_curve(file.read(LARGEST_FILE_BYTES + 1), path.stem)
    except OSError as error:
        raise UsageError(f"Cannot read the curve file {str(path)!r}: {error.strerror}") from None
    except UsageError as error:
        raise UsageError(f"Cannot use the curve in {str(path)!r}: {error}") from None


def parse_curve(content: bytes, label: str) -> Curve:
    """The curve in a file's content. ``label`` starts its name, unless the catalogue has it."""
    described = _read(content)
    return find_curve(described) if isinstance(described, str) else _validated(label, described)


def _read(content: bytes) -> str | dict[str, int]:
    if len(content) > LARGEST_FILE_BYTES:
        raise UsageError(f"the file is longer than {LARGEST_FILE_BYTES} bytes")
    pem = _PEM.search(content)
    if not pem and not content.startswith(_DER_TAGS):
        if b"-----BEGIN" in content:
            raise UsageError("it has no EC PARAMETERS block; `openssl ec -param_out` makes one from a key")
        return _read_json(content)

    from amaranth_ecc.model.sec1 import read_der  # Importing `cryptography` would slow every command.

    try:
        return read_der(b64decode(pem[1]) if pem else content)
    except UsageError:
        raise
    except ValueError:
        raise UsageError("it is not a well-formed encoding of EC PARAMETERS") from None


def _read_json(content: bytes) -> dict[str, int]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"it is not PEM, DER or JSON ({error})") from None
    if not isinstance(document, dict):
        raise UsageError("its JSON is not an object")
    entries = {str(key).lower(): value for key, value in document.items()}
    if ("p" in entries) == ("f" in entries):
        raise UsageError("it needs either a prime 'p' or a polynomial 'f'")
    if missing := [key for key in _REQUIRED if key not in entries]:
        raise UsageError(f"it lacks {', '.join(map(repr, missing))}")
    numbers = {key: _number(key, entries[key]) for key in ("p", "f", "h", *_REQUIRED) if key in entries}
    if numbers["a"] < 0:  # As in a = −3.
        numbers["a"] += numbers.get("p", 0)
    return numbers


def _number(key: str, value: object) -> int:
    if type(value) is int:
        return value
    if not isinstance(value, str):
        raise UsageError(f"{key!r} is neither a hexadecimal string nor an integer")
    if len(value) > 40 and value.isdecimal() and key in ("p", "n"):
        raise UsageError(f"{key!r} looks decimal, but strings are hexadecimal; drop its quotes, or add 0x")
    return -parse_hex(value[1:]) if value.startswith("-") else parse_hex(value)


def _validated(label: str, numbers: dict[str, int]) -> Curve:
    if negative := [key for key, value in numbers.items() if value < 0]:
        raise UsageError(f"{negative[0]} is negative")
    a, b, x, y, n = (numbers[key] for key in _REQUIRED)
    if "p" in numbers:
        curve = PrimeCurve("", PrimeField(numbers["p"]), a, b, Point(x, y), n)
    else:
        curve = BinaryCurve("", BinaryField(numbers["f"] or 1), a, b, Point(x, y), n)
    curve = replace(curve, cofactor=numbers.get("h", largest_cofactor(curve.field.size, n or 1)))
    if fault := domain_fault(curve):
        raise UsageError(fault)

    for known in CURVES.values():
        if replace(known, name="") == curve:
            return known
    digest = sha256(repr((curve.field.size, curve.field.modulus, a, b, x, y)).encode()).hexdigest()
    label = re.sub(r"[^A-Za-z0-9]+", "-", label).strip("-")[:24] or "curve"
    return replace(curve, name=f"{label}-{digest[:8]}")
