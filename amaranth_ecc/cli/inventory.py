"""Everything that has a name: designs, curves, devices and boards.

Importing every design and board takes most of a second, so ours are listed in a file. A test says when it is
out of date, and running this module writes it anew.
"""

import json
from collections.abc import Iterable
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

Entry = dict[str, Any]
LISTING = Path(__file__).with_suffix(".json")


def inventory() -> list[Entry]:
    """What ``amaranth-ecc list --json`` prints. Each entry has a ``name`` and a ``kind``."""
    ours: list[Entry] = json.loads(LISTING.read_bytes())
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


def built_in() -> list[Entry]:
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


if __name__ == "__main__":
    lines = ",\n".join(json.dumps(entry, ensure_ascii=False) for entry in built_in())
    LISTING.write_text(f"[\n{lines}\n]\n", encoding="utf-8")
