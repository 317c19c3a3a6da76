"""How designs, curves and kinds are named and coloured, the same on every page."""

from colorsys import hls_to_rgb
from contextlib import suppress
from zlib import crc32

from amaranth_ecc.catalog import DESIGNS
from amaranth_ecc.errors import UsageError
from amaranth_ecc.model.catalogue import find_curve

KINDS = {"processor": "Processors", "multiplier": "Multipliers", "adder": "Adders"}
STATUSES = {
    "ok": "verified",
    "wrong": "wrong",
    "does_not_fit": "does not fit",
    "timeout": "timed out",
    "error": "error",
}
# Mid tones, which show on both themes. Designs that share a leaderboard are neighbours in the catalogue,
# so taking colours in turn keeps theirs apart.
_PALETTE = [
    *("#dd3b6e", "#4a6cf0", "#1fa598", "#b06be0", "#7d8898", "#b0764a"),
    *("#8f9a27", "#e8890c", "#3aaee0", "#d9b310", "#3fa845"),
]
_COLOURS = {name: _PALETTE[index % len(_PALETTE)] for index, name in enumerate(DESIGNS)}


def family(design: str) -> str:
    """A design's name without its parameters."""
    return (design.partition("=")[0].rpartition(":")[0] if "=" in design else "") or design


def colour(design: str) -> str:
    """The colour of a design, whatever its parameters."""
    base = family(design)
    if base in _COLOURS:
        return _COLOURS[base]
    channels = hls_to_rgb(crc32(base.encode()) % 360 / 360, 0.48, 0.5)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def recorded_curve(name: str) -> str:
    """The name under which records keep a curve. A user's own curve has no other."""
    with suppress(UsageError):
        return find_curve(name).name
    return name
