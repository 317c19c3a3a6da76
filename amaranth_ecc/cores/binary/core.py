"""A processor over GF(2^m) that runs one program on one multiplier."""

from amaranth import Module, Value
from amaranth.lib import wiring

from amaranth_ecc.cores.binary.datapath import Datapath, Tap, derive
from amaranth_ecc.cores.binary.slot import Slot, multiply_format
from amaranth_ecc.cores.port import Port
from amaranth_ecc.field.binary.unscaled import plain_product
from amaranth_ecc.interfaces import Family, Multiplier, Processor
from amaranth_ecc.microcode.binary.compiler import compile_program, product_of
from amaranth_ecc.microcode.binary.program import Program
from amaranth_ecc.microcode.binary.timing import Target
from amaranth_ecc.model.curves import BinaryCurve
from amaranth_ecc.protocol import WORD_BITS, Operation


def add_port(m: Module, core: Processor, *, limb_bits: int = WORD_BITS, jobs: int = 1) -> Port:
    """The core's port. A `Slot` takes limbs of one word."""
    limbs = -(-max(layout.bits for layout in core.formats.values() if layout.operands) // limb_bits)
    m.submodules.port = port = Port(core, limb_bits=limb_bits, limbs=limbs, jobs=jobs)
    wiring.connect(m, wiring.flipped(core.i), port.i)
    wiring.connect(m, wiring.flipped(core.o), port.o)
    return port


def serve(m: Module, port: Port, worker: wiring.Component) -> None:
    """Give all of a port's jobs to one worker."""
    for name in ("job", "operands", "status", "results"):
        wiring.connect(m, getattr(port, name), getattr(worker, name))


class ProgrammedCore(Processor):
    """Runs ``program``, which finds the point in ``x`` and ``y``, for each kP."""

    curve: BinaryCurve

    def __init__(
        self,
        curve: BinaryCurve,
        program: Program,
        multiplier: Multiplier | None,
        *,
        family: Family,
        as_published: bool = False,
    ) -> None:
        self._family: Family = family
        self.program = program
        self.multiplier = multiplier
        formats = {Operation.MULTIPLY: multiply_format(curve, len(program.results))}
        super().__init__(curve, formats, as_published=as_published)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        field, program, multiplier = self.curve.field, self.program, self.multiplier
        target = Target(multiplier.latency, multiplier.interval) if multiplier else Target(1, 1)
        m.submodules.datapath = datapath = Datapath(
            [compile_program(program, target)], field.bits, self._family
        )
        m.submodules.slot = slot = Slot(
            {Operation.MULTIPLY: self.curve},
            limbs=self.formats[Operation.MULTIPLY].words,
            results=len(program.results),
            validates=not self.as_published,
        )
        serve(m, add_port(m, self), slot)

        m.d.comb += [
            datapath.sequencer.select.valid.eq(slot.scalar.restart),
            datapath.sequencer.start.valid.eq(slot.start.valid),
            slot.start.ready.eq(datapath.sequencer.start.ready),
            datapath.flags["bit"].eq(slot.scalar.bit),
            datapath.flags["swap"].eq(slot.scalar.swap),
            *(slot.coordinates[place].eq(datapath[name]) for place, name in enumerate(program.results)),
        ]
        report(m, datapath, slot)
        inputs = {"x": slot.x, "y": slot.y, **program.constants, **self.wires(m, datapath, slot)}
        if multiplier:
            m.submodules.multiplier = multiplier
            left, right, valid = datapath.operands[0]
            m.d.comb += [
                multiplier.i.payload.a.eq(left),
                multiplier.i.payload.b.eq(right),
                multiplier.i.valid.eq(valid),
                multiplier.o.ready.eq(1),
            ]
            inputs[product_of(0)] = plain_product(m, field, multiplier)
        values = {Tap(name): value for name, value in inputs.items()}
        values |= derive(m, field, datapath.derived, datapath.__getitem__)
        m.d.comb += [datapath.taps[tap].eq(value) for tap, value in values.items() if tap in datapath.taps]
        return m

    def wires(self, m: Module, datapath: Datapath, slot: Slot) -> dict[str, Value]:
        """Any further inputs of the program, which may be combinational functions of its registers."""
        return {}


def report(m: Module, datapath: Datapath, slot: Slot) -> None:
    """Let a datapath talk to the slot whose job it runs."""
    m.d.comb += [
        slot.scalar.next_bit.eq(datapath.next_bit),
        slot.done.eq(datapath.done),
        slot.invalid.eq(datapath.flags["invalid"]),
        slot.infinite.eq(datapath.flags["infinite"]),
    ]
