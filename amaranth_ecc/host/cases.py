"""Running a design on the user's own numbers."""

import json
import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from amaranth_ecc.catalog import Design, resolve
from amaranth_ecc.errors import UsageError
from amaranth_ecc.host.core import Core, open_core
from amaranth_ecc.model.curves import Curve, MontgomeryCurve, Point
from amaranth_ecc.model.numbers import parse_hex
from amaranth_ecc.model.parameters import load_curve
from amaranth_ecc.sim.units import Unit
from amaranth_ecc.toolchain.facts import MultiplierFacts
from amaranth_ecc.toolchain.netlist import netlist_of

log = logging.getLogger(__name__)

LARGEST_FILE_BYTES = 64 << 20
Case = Mapping[str, object]
Outcome = dict[str, str | int | None]
T = TypeVar("T")


def read_cases(path: Path) -> list[Case]:
    """The list in a JSON file. One object alone counts as a list of one."""
    with path.open("rb") as file:
        content = file.read(LARGEST_FILE_BYTES + 1)
    if len(content) > LARGEST_FILE_BYTES:
        raise UsageError(f"{path} is larger than {LARGEST_FILE_BYTES >> 20} MiB")
    try:
        document = json.loads(content, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        cause = _cause(error.doc[: error.pos].rstrip()[-1:], error.doc[error.pos :][:1]) or error.msg
        raise UsageError(
            f"Cannot read {path} as JSON, at line {error.lineno} column {error.colno}: {cause}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read {path} as JSON: {error}") from None
    return document if isinstance(document, list) else [document]


def _cause(before: str, found: str) -> str | None:
    """A likelier account of a syntax error than the parser's own."""
    if not found:
        return "the file ends too early" if before else "the file is empty"
    if before == "," and found in "]}":
        return "JSON allows no comma after the last item"
    return "JSON allows no comments or other text around it" if found in "/#`" else None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    entries = dict(pairs)
    if len(entries) != len(pairs):
        raise ValueError("an object has the same key twice")
    return entries


def run(
    design: str | Design,
    curve: str | Curve,
    cases: Iterable[Case] | str | os.PathLike[str],
    *,
    port: str | None = None,
    vcd: Path | None = None,
) -> list[Outcome]:
    """Run each case, or each in a JSON file, and give what ``amaranth-ecc run --json`` prints."""
    design, curve = resolve(design), load_curve(curve)
    design.require(curve)
    if isinstance(cases, str | os.PathLike):
        cases = read_cases(Path(cases))
    if design.kind != "processor":
        if port is not None:
            raise UsageError(f"{design.base} is a field {design.kind}; only a processor has a serial port")
        return _run_unit(design, curve, _parsed(cases, _pair), vcd)
    if isinstance(curve, MontgomeryCurve):
        strings = _parsed(cases, _x25519_case)
        with open_core(design, curve, port, vcd=vcd) as core:
            return [_x25519(core, k, u) for k, u in strings]
    jobs = _parsed(cases, _multiply_case)
    with open_core(design, curve, port, vcd=vcd) as core:
        if core.facts.as_published:
            log.info("An as_published core checks no input, and has the exceptional cases of its paper")
        return [_multiply(core, k, point) for k, point in jobs]


def _parsed(cases: Iterable[object], parse: Callable[[Case], T]) -> list[T]:
    """Every case is read before the first one runs, so that a mistake costs no waiting."""
    cases, parsed = list(cases), []
    for number, case in enumerate(cases, 1):
        try:
            if not isinstance(case, Mapping):
                raise UsageError("A case must be an object of names and numbers")
            entries = {str(key).strip().lower(): value for key, value in case.items()}
            if len(entries) != len(case):
                raise UsageError("A name appears twice, in different spellings")
            parsed.append(parse({key: value for key, value in entries.items() if value is not None}))
        except UsageError as error:
            raise UsageError(f"Case {number}: {error}" if len(cases) > 1 else str(error)) from None
    return parsed


def _number(case: Case, key: str) -> int:
    value = case.get(key)
    if value is None:
        raise UsageError(f"The number {key} is missing")
    if isinstance(value, str):
        return parse_hex(value)
    if type(value) is not int or value < 0:
        raise UsageError(f"{key} must be a hexadecimal string")
    return value


def _only_k(case: Case, point: str) -> None:
    """With no point, the generator is meant; but not if a misspelt point may be there."""
    if others := [key for key in case if key not in ("k", "comment", "name")]:
        raise UsageError(f"The point is written as {point}, not as {others[0][:60]!r}")


def _pair(case: Case) -> tuple[int, int]:
    return _number(case, "a"), _number(case, "b")


def _multiply_case(case: Case) -> tuple[int, Point | None]:
    k = _number(case, "k")
    if "x" in case or "y" in case:
        return k, Point(_number(case, "x"), _number(case, "y"))
    _only_k(case, "x and y")
    return k, None


def _x25519_case(case: Case) -> tuple[bytes, bytes]:
    if "u" in case:
        return _string(case, "k"), _string(case, "u")
    _only_k(case, "u alone")
    return _string(case, "k"), (9).to_bytes(32, "little")


def _string(case: Case, key: str) -> bytes:
    number, text = _number(case, key), case[key]
    if not isinstance(text, str) or len(re.findall("[0-9a-f]", text.lower().replace("0x", ""))) != 64:
        raise UsageError(f"X25519's {key} must be 32 bytes, low byte first as in RFC 7748: 64 hex digits")
    return number.to_bytes(32)


def _hex(curve: Curve, number: int) -> str:
    return number.to_bytes(-(-max(curve.field.bits, number.bit_length()) // 8)).hex()


def _multiply(core: Core, k: int, point: Point | None) -> Outcome:
    status, result, cycles = core.multiply(k, point)
    x, y = (_hex(core.curve, coordinate) for coordinate in result) if result else (None, None)
    return {"status": status.name.lower(), "x": x, "y": y, "cycles": cycles}


def _x25519(core: Core, k: bytes, u: bytes) -> Outcome:
    result, cycles = core.x25519(k, u)
    return {"status": "ok" if result else "invalid", "u": result.hex() if result else None, "cycles": cycles}


def _run_unit(design: Design, curve: Curve, pairs: list[tuple[int, int]], vcd: Path | None) -> list[Outcome]:
    netlist, field = netlist_of(design, curve), curve.field
    pairs = [(field.reduce(a), field.reduce(b)) for a, b in pairs]
    with Unit(netlist, vcd=vcd) as unit:
        if isinstance(netlist.facts, MultiplierFacts):
            scale = field.reduce(netlist.facts.scale)  # The multiplier divides by it again.
            products = unit.compute([(field.mul(a, scale), b) for a, b in pairs])
            return [
                {"product": _hex(curve, field.reduce(raw)), "cycles": job.cycles} for raw, job in products
            ]
        sums, differences = (unit.compute([(a, b, subtract) for a, b in pairs]) for subtract in (0, 1))
        return [
            {"sum": _hex(curve, total), "difference": _hex(curve, difference), "cycles": job.cycles}
            for (total, job), (difference, _) in zip(sums, differences, strict=True)
        ]
