"""The register file: two read ports and a write port, each moving one limb a cycle."""

from collections.abc import Sequence

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from amaranth_ecc.interfaces import Family
from amaranth_ecc.microcode.prime.isa import Microcode


class RegisterFile(wiring.Component):
    """``read`` with ``a_index`` and ``b_index`` puts first limbs on ``a`` and ``b`` after `read_cycles`.

    With ``flip``, each index is XORed with its ``a_flip`` or ``b_flip``.

    Each cycle with ``read_on`` asks for the next limbs. ``open`` with ``index`` names the register that
    is written from the next cycle on, one limb in each cycle with ``write``. While ``narrow`` is high
    that is ``limb``; otherwise it is the next limb of the ``number`` that came with ``whole``. Each of the
    two inputs is zero while the other is in use.
    """

    read: Signal
    read_on: Signal
    a_index: Signal
    b_index: Signal
    flip: Signal
    a_flip: Signal
    b_flip: Signal
    a: Signal
    b: Signal
    open: Signal
    index: Signal
    write: Signal
    limb: Signal
    whole: Signal
    number: Signal
    narrow: Signal

    def __init__(self, code: Microcode, family: Family, constants: Sequence[int]) -> None:
        self._machine = machine = code.machine
        self._constants = constants
        # A limb's address is its register's index plus a stride for each limb before it. A power of two
        # saves the adders, where it takes no more blocks.
        block, rounded = 256 if family == "ice40" else 512, 1 << (code.registers - 1).bit_length()
        self._depth = 1 << (code.registers * machine.limbs - 1).bit_length()
        self._stride = rounded if rounded * machine.limbs <= max(block, self._depth) else code.registers
        self._depth = max(self._depth, 1 << (self._stride * machine.limbs - 1).bit_length())
        index, limb = In(range(code.registers)), machine.limb_bits
        controls = {name: In(1) for name in ("read", "read_on", "flip", "open", "write", "whole", "narrow")}
        super().__init__(
            {
                **controls,
                **dict.fromkeys(("a_index", "b_index", "a_flip", "b_flip", "index"), index),
                **{"a": Out(limb), "b": Out(limb), "limb": In(limb), "number": In(machine.register_bits)},
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        machine = self._machine
        contents = [0] * self._depth
        for index, constant in enumerate(self._constants):
            for limb in range(machine.limbs):
                contents[index + limb * self._stride] = (
                    constant >> limb * machine.limb_bits & (1 << machine.limb_bits) - 1
                )
        # The schedule never reads a limb as it is written, so Yosys need not define what that gives.
        attrs = {"ram_style": "auto"} if machine.forwarding else {"ram_style": "block", "no_rw_check": "1"}
        m.submodules.memory = memory = Memory(
            shape=machine.limb_bits, depth=self._depth, init=contents, attrs=attrs
        )
        write_port = memory.write_port()

        def counter(name: str, load: Signal, index: Value, step: Signal) -> Signal:
            address = Signal(range(self._depth), reset_less=True, name=name)
            with m.If(load):
                m.d.sync += address.eq(index)
            with m.Elif(step & (machine.limbs > 1)):
                m.d.sync += address.eq(address + self._stride)
            return address

        write_address = counter("write_address", self.open, self.index, self.write)
        if machine.forwarding:
            m.d.comb += [write_port.addr.eq(write_address), write_port.en.eq(self.write)]
            m.d.comb += write_port.data.eq(self.limb | self.number)
        else:
            # A whole number goes into the memory through a shift register, whose end a limb skips to.
            spill = Signal(machine.register_bits, reset_less=True)
            late_address, late_write = Signal.like(write_address, reset_less=True), Signal(name="late_write")
            m.d.sync += [late_address.eq(write_address), late_write.eq(self.write)]
            m.d.sync += spill.eq(Mux(self.whole, self.number, spill >> machine.limb_bits))
            with m.If(self.narrow):
                m.d.sync += spill[: machine.limb_bits].eq(self.limb)
            m.d.comb += [
                write_port.addr.eq(late_address),
                write_port.en.eq(late_write),
                write_port.data.eq(spill),
            ]

        for name, usual, other, output in (
            ("a", self.a_index, self.a_index ^ self.a_flip, self.a),
            ("b", self.b_index, self.b_index ^ self.b_flip, self.b),
        ):
            index = Mux(self.flip, other, usual)
            port = memory.read_port(domain="comb")
            operand = Signal(machine.limb_bits, reset_less=True, name=f"operand_{name}")
            m.d.comb += [
                port.addr.eq(counter(f"{name}_address", self.read, index, self.read_on)),
                output.eq(operand),
            ]
            if machine.forwarding:
                forward = Signal(reset_less=True, name=f"forward_{name}")
                # The flag comes last, so both indices are compared.
                same = Mux(self.flip, other == self.index, usual == self.index)
                m.d.sync += forward.eq(self.read & self.open & same)
                m.d.sync += operand.eq(Mux(forward, write_port.data, port.data))
            else:
                fetched = Signal(machine.limb_bits, reset_less=True, name=f"fetched_{name}")
                m.d.sync += [fetched.eq(port.data), operand.eq(fetched)]
        return m
