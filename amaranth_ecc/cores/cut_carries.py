"""Long carry chains in pieces, joined through ordinary wires.

A chain is a rigid row of cells. nextpnr cannot line up many long ones, and then cannot route between them.
"""

from importlib import import_module
from itertools import pairwise
from typing import Any

from amaranth import Cat, Const, Signal, Value

from amaranth_ecc.field.prime.modular import widen

# Amaranth has no public way to rewrite statements. Its version is pinned.
_xfrm: Any = import_module("amaranth.hdl._xfrm")


def with_cut_carries(part: Any, segment: int) -> Any:
    """``part``, which behaves as before, with its adders in pieces of about ``segment`` bits."""
    return _CutCarries(segment)(part)


class _CutCarries(_xfrm.FragmentTransformer):
    def __init__(self, segment: int) -> None:
        self._segment = segment

    def map_statements(self, fragment: Any, new_fragment: Any) -> None:
        sums = _Sums(self._segment)
        for domain, statements in fragment.statements.items():
            new_fragment.add_statements(domain, sums.on_statement(statements))
        new_fragment.add_statements("comb", sums.pieces)


class _Sums(_xfrm.ValueTransformer, _xfrm.StatementTransformer):
    def __init__(self, segment: int) -> None:
        self._segment = segment
        self.pieces: list[Any] = []

    def on_Operator(self, value: Any) -> Value:
        value = super().on_Operator(value)
        bits, count = len(value), round(len(value) / self._segment)
        if value.operator not in ("+", "-") or len(value.operands) != 2 or count < 2:
            return value
        subtract = value.operator == "-"
        a, b = (widen(operand, bits) for operand in value.operands)
        b = ~b if subtract else b
        carry: Value = Const(subtract, 1)
        parts: list[Value] = []
        for low, high in pairwise([*range(0, count * self._segment, self._segment), bits]):
            piece = Signal(high - low + 2, name="piece")
            self.pieces.append(piece.eq(Cat(1, a[low:high]) + Cat(carry, b[low:high])))
            parts.append(piece[1:-1])
            carry = piece[-1]
        return Cat(parts).as_signed() if value.shape().signed else Cat(parts)
