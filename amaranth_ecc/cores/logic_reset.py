"""Reset through the LUT before a flip-flop, and not through its own pin.

All flip-flops of an ECP5 tile share one reset. Among many that have none, nextpnr finds no tile for the few
that do, and puts them far from their logic.
"""

from importlib import import_module
from typing import Any

from amaranth import Mux, ResetSignal, Signal

# Amaranth has no public way to rewrite statements. Its version is pinned.
_ast: Any = import_module("amaranth.hdl._ast")
_xfrm: Any = import_module("amaranth.hdl._xfrm")


def with_logic_reset(part: Any) -> Any:
    """``part``, which behaves as before. Each of its registers must be driven from one module alone."""
    return _LogicReset()(part)


class _LogicReset(_xfrm.FragmentTransformer):
    def map_statements(self, fragment: Any, new_fragment: Any) -> None:
        clocked = fragment.statements.get("sync", [])
        targets = _ast.SignalSet(signal for statement in clocked for signal in statement._lhs_signals())
        following = _ast.SignalDict((old, Signal(len(old), name=f"{old.name}_next")) for old in targets)
        new_fragment.add_statements("comb", fragment.statements.get("comb", []))
        for old, value in following.items():
            new_fragment.add_statements("comb", value.eq(old))
            if old.reset_less:
                new_fragment.add_statements("sync", old.eq(value))
            else:
                register = Signal(len(old), init=old.init, reset_less=True, name=old.name)
                # Gates, since Yosys would turn a multiplexer back into the flip-flop's reset.
                mask = Mux(ResetSignal(), 0, (1 << len(old)) - 1)
                new_fragment.add_statements("sync", register.eq((value ^ old.init) & mask ^ old.init))
                new_fragment.add_statements("comb", old.eq(register))
        new_fragment.add_statements("comb", _Retarget(following).on_statement(clocked))


class _Retarget(_xfrm.StatementTransformer):
    def __init__(self, replacements: Any) -> None:
        self._targets = _Replace(replacements)

    def on_Assign(self, statement: Any) -> Any:
        return self._targets.on_value(statement.lhs).eq(statement.rhs)


class _Replace(_xfrm.ValueTransformer):
    def __init__(self, replacements: Any) -> None:
        self._replacements = replacements

    def on_Signal(self, signal: Signal) -> Signal:
        return self._replacements[signal]
