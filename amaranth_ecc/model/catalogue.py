"""The named curves.

The standard ones are those of FIPS 186-4, SEC 2, RFC 5639 and RFC 7748. The ``toy-*`` curves give no
security: they are small enough to test exhaustively, or to route a design that is too large at full size.
``toy-p<q>`` lies over GF(q), ``toy-<w>`` over a prime of w bits, and ``toy-k<m>`` (Koblitz) and
``toy-b<m>`` over GF(2^m).
"""

import json
import re
from pathlib import Path

from amaranth_ecc.errors import unknown
from amaranth_ecc.model.curves import BinaryCurve, Curve, MontgomeryCurve, Point, PrimeCurve
from amaranth_ecc.model.fields import BinaryField, PrimeField

_ENTRIES = json.loads(Path(__file__).with_name("catalogue.json").read_bytes())


def _curve(entry: dict[str, str]) -> Curve:
    modulus, a, b, x, y, n, h = (
        int(entry[key], 16) for key in ("modulus", "a", "b", "x", "y", "n", "cofactor")
    )
    if entry["form"] == "binary":
        return BinaryCurve(entry["name"], BinaryField(modulus), a, b, Point(x, y), n, h)
    form = MontgomeryCurve if entry["form"] == "montgomery" else PrimeCurve
    return form(entry["name"], PrimeField(modulus), a, b, Point(x, y), n, h)


CURVES: dict[str, Curve] = {entry["name"]: _curve(entry) for entry in _ENTRIES}
ALIASES: dict[str, tuple[str, ...]] = {entry["name"]: tuple(entry.get("aliases", ())) for entry in _ENTRIES}
"""Each curve's other names, the best known first."""


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower()).removeprefix("nist")


_SPELLINGS = {spelling: CURVES[name] for name, others in ALIASES.items() for spelling in (name, *others)}
_BY_KEY = {_key(spelling): curve for spelling, curve in _SPELLINGS.items()}


def find_curve(name: str) -> Curve:
    """The curve of that name, in any letter case and punctuation: ``P-256``, ``p256``, ``prime256v1``."""
    if curve := _BY_KEY.get(_key(name)):
        return curve
    raise unknown("curve", name, _SPELLINGS)


def curve_label(name: str) -> str:
    """The name by which a curve is best known: NIST's, if it has one. K-256 would pass for a binary curve."""
    return next((a for a in ALIASES.get(name, ()) if re.fullmatch(r"P-\d+|[KB]-\d\d[139]", a)), name)
