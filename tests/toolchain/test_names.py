"""A netlist has its signals' names in it, so they must not depend on the version of Python.

Amaranth takes a name from the instruction that stores the signal. From 3.13 on, Python fuses that with the
next one on its line, as in ``a, b = Signal(), Signal()``, and Amaranth finds no name for ``b``.
"""

import ast
import dis
from pathlib import Path
from types import CodeType

import amaranth_ecc


def fused_stores(code):
    """Where each call ends whose result's store is, or would be, fused."""
    steps = list(dis.get_instructions(code))
    for call, store, after in zip(steps, steps[1:], steps[2:], strict=False):
        same_line = store.positions.lineno == after.positions.lineno
        would_be = store.opname == "STORE_FAST" and after.opname in ("STORE_FAST", "LOAD_FAST") and same_line
        if call.opname.startswith("CALL") and (would_be or store.opname.startswith("STORE_FAST_")):
            yield call.positions.end_lineno, call.positions.end_col_offset
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from fused_stores(inner)


def lines_with_unsteady_names(source):
    fused = set(fused_stores(compile(source, "source", "exec")))
    return [
        call.lineno
        for call in ast.walk(ast.parse(source))
        if isinstance(call, ast.Call) and (call.end_lineno, call.end_col_offset) in fused
        if ast.unparse(call.func).endswith(("Signal", "Signal.like", "read_port", "write_port", ".create"))
        if "name" not in [keyword.arg for keyword in call.keywords]
    ]


def test_the_check_finds_an_unsteady_name():
    source = "def f():\n a, b = Signal(), Signal(name='b')\n c, d = Signal(), Signal()\n e = Signal()"
    assert lines_with_unsteady_names(source) == [3]


def test_every_python_gives_our_signals_the_same_names():
    files = Path(amaranth_ecc.__file__).parent.rglob("*.py")
    assert [(path.name, n) for path in files for n in lines_with_unsteady_names(path.read_bytes())] == []
