"""Everything that has a name: designs, curves, devices and boards."""

from collections.abc import Iterable
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from amaranth_ecc import boards
from amaranth_ecc.toolchain.cache import cached_value, digest

Entry = dict[str, Any]


def inventory() -> list[Entry]:
    """What ``amaranth-ecc list --json`` prints. Each entry has a ``name`` and a ``kind``."""
    # Importing every design and board would take most of a second.
    folders = Path(__file__).parents[1], Path(boards.__file__).parent
    files = sorted(
        path for folder in folders for ending in ("py", "json") for path in folder.rglob(f"*.{ending}")
    )
    ours = cached_value(
        "inventory", digest([(str(path), path.stat().st_mtime_ns) for path in files]), _built_in
    )
    taken = {entry["name"] for entry in ours}
    outside = sorted(entry_points(group="amaranth_ecc.designs").names - taken)
    return ours + _designs(outside) if outside else ours


def _designs(names: Iterable[str]) -> list[Entry]:
    from amaranth_ecc.catalog import resolve

    return [
        {
            "name": design.name,
            "kind": design.kind,
            "summary": design.summary,
            "parameters": design.parameters(),
        }
        for design in map(resolve, names)
    ]


def _built_in() -> list[Entry]:
    from amaranth_ecc.catalog import DESIGNS
    from amaranth_ecc.deploy.board import built_in_boards
    from amaranth_ecc.model.catalogue import ALIASES, CURVES
    from amaranth_ecc.model.curves import BinaryCurve
    from amaranth_ecc.toolchain.devices import DEVICES

    entries = _designs(DESIGNS)
    for name, curve in CURVES.items():
        field = "binary" if isinstance(curve, BinaryCurve) else "prime"
        entries.append(
            {
                "name": name,
                "kind": "curve",
                "field": field,
                "bits": curve.field.bits,
                "aliases": list(ALIASES[name]),
            }
        )
    entries += [{"name": name, "kind": "device", "family": device.family} for name, device in DEVICES.items()]
    return entries + [{"name": name, "kind": "board"} for name in built_in_boards()]
