"""The core that a user asks to have built, emulated or exported."""

from amaranth_ecc.bus.known_answers import require_contract
from amaranth_ecc.catalog import Design, resolve
from amaranth_ecc.errors import UsageError
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.model.parameters import load_curve


def choose_core(design: str | Design, curve: str | Curve) -> tuple[Design, Curve]:
    design, curve = resolve(design), load_curve(curve)
    if design.kind != "processor":
        raise UsageError(f"{design.base} is not a whole core; try one such as compact or gf2-compact")
    require_contract(design.build(curve))
    return design, curve
