"""Everything that has a name: designs, curves, devices and boards."""

from typing import Any

from amaranth_ecc import catalog
from amaranth_ecc.deploy.board import built_in_boards
from amaranth_ecc.model.catalogue import ALIASES, CURVES
from amaranth_ecc.model.curves import BinaryCurve
from amaranth_ecc.toolchain.devices import DEVICES


def inventory() -> list[dict[str, Any]]:
    """What ``amaranth-ecc list --json`` prints. Each entry has a ``name`` and a ``kind``."""
    entries: list[dict[str, Any]] = [
        {"name": d.name, "kind": d.kind, "summary": d.summary, "parameters": d.parameters()}
        for d in map(catalog.resolve, catalog.names())
    ]
    for name, curve in CURVES.items():
        field = "binary" if isinstance(curve, BinaryCurve) else "prime"
        aliases = list(ALIASES[name])
        entries.append(
            {"name": name, "kind": "curve", "field": field, "bits": curve.field.bits, "aliases": aliases}
        )
    entries += [{"name": name, "kind": "device", "family": device.family} for name, device in DEVICES.items()]
    return entries + [{"name": name, "kind": "board"} for name in built_in_boards()]
