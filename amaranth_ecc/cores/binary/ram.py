"""A memory that is never read at the address that it is writing."""

from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib.memory import Memory


def ram(m: Module, name: str, depth: int, *, address: Value, enable: Value, output: Signal) -> Any:
    """Read a new memory into the register ``output``, and give its write port.

    Yosys leaves out the bypass around an iCE40 block only if it merges that register itself.
    """
    m.submodules[name] = memory = Memory(shape=len(output), depth=depth, init=[], attrs={"no_rw_check": "1"})
    read = memory.read_port(domain="comb")
    m.d.comb += read.addr.eq(address)
    with m.If(enable):
        m.d.sync += output.eq(read.data)
    return memory.write_port()
