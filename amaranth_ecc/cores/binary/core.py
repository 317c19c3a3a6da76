"""A processor over GF(2^m) that runs one program on one multiplier."""

from amaranth import Module, Value

from amaranth_ecc.cores.binary.batch import BatchDatapath, grace_cycles
from amaranth_ecc.cores.binary.batch_slot import BatchSlot
from amaranth_ecc.cores.binary.datapath import Datapath, Tap
from amaranth_ecc.cores.binary.sequencer import Sequencer
from amaranth_ecc.cores.binary.slot import Slot, multiply_format
from amaranth_ecc.cores.front import add_port, serve
from amaranth_ecc.cores.logic_reset import with_logic_reset
from amaranth_ecc.field.binary.unscaled import plain_product
from amaranth_ecc.field.prime.timeline import delayed
from amaranth_ecc.interfaces import Family, Multiplier, Processor
from amaranth_ecc.microcode.binary.compiler import compile_program, product_of
from amaranth_ecc.microcode.binary.program import Program
from amaranth_ecc.microcode.binary.timing import Target
from amaranth_ecc.model.curves import BinaryCurve
from amaranth_ecc.protocol import Operation


class ProgrammedCore(Processor):
    """Runs ``program``, which finds the point in ``x`` and ``y``, for each kP; for up to ``jobs`` at once."""

    curve: BinaryCurve

    def __init__(
        self,
        curve: BinaryCurve,
        program: Program,
        multiplier: Multiplier | None,
        *,
        family: Family,
        jobs: int = 1,
        as_published: bool = False,
    ) -> None:
        self._family: Family = family
        self.program, self.multiplier, self.jobs = program, multiplier, jobs
        formats = {Operation.MULTIPLY: multiply_format(curve, len(program.results))}
        super().__init__(curve, formats, as_published=as_published)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        field, program, multiplier, jobs = self.curve.field, self.program, self.multiplier, self.jobs
        # A step lasts ``jobs`` cycles, so a product may have to wait for the start of the next.
        latency, interval = (multiplier.latency, multiplier.interval) if multiplier else (1, 1)
        latency += BatchDatapath.operand_cycles - grace_cycles(jobs) if jobs > 1 else 0
        codes = [compile_program(program, Target(-(-latency // jobs), interval))]
        if jobs == 1:
            datapath = Datapath(codes, field.bits, Sequencer(codes, self._family))
            slot = self._single_slot(m, datapath)
            inputs = self.wires(m, datapath, slot)
        else:
            datapath = BatchDatapath(codes[0], field.bits, jobs)
            slot, inputs = BatchSlot(self.curve, datapath, program.results), {}
        serve(m, add_port(m, self, jobs=jobs, crowded=jobs > 1), slot)
        m.submodules.slot = with_logic_reset(slot) if jobs > 1 else slot
        m.submodules.datapath = datapath
        inputs |= {"x": slot.x, "y": slot.y}
        if multiplier:
            m.submodules.multiplier = multiplier  # pyright: ignore[reportArgumentType]
            left, right, valid = datapath.operands[0]
            m.d.comb += [
                multiplier.i.payload.a.eq(left),
                multiplier.i.payload.b.eq(right),
                multiplier.i.valid.eq(valid),
                multiplier.o.ready.eq(1),
            ]
            inputs[product_of(0)] = delayed(
                m, plain_product(m, field, multiplier), -latency % jobs, name="product"
            )
        values = {Tap(name): value for name, value in {**inputs, **program.constants}.items()}
        values |= datapath.derive(m, field)
        m.d.comb += [datapath.taps[tap].eq(value) for tap, value in values.items() if tap in datapath.taps]
        return m

    def wires(self, m: Module, datapath: Datapath, slot: Slot) -> dict[str, Value]:
        """Any further inputs of the program, which may be combinational functions of its registers."""
        return {}

    def _single_slot(self, m: Module, datapath: Datapath) -> Slot:
        results, sequencer = self.program.results, datapath.sequencer
        slot = Slot(
            {Operation.MULTIPLY: self.curve},
            limbs=self.formats[Operation.MULTIPLY].words,
            results=len(results),
            validates=not self.as_published,
        )
        m.d.comb += [
            sequencer.select.valid.eq(slot.scalar.restart),
            sequencer.start.valid.eq(slot.start.valid),
            slot.start.ready.eq(sequencer.start.ready),
            slot.done.eq(datapath.done),
            slot.invalid.eq(datapath.flags["invalid"]),
            slot.infinite.eq(datapath.flags["infinite"]),
            slot.scalar.next_bit.eq(datapath.next_bit),
            datapath.flags["bit"].eq(slot.scalar.bit),
            datapath.flags["swap"].eq(slot.scalar.swap),
            *(result.eq(datapath[name]) for result, name in zip(slot.coordinates, results, strict=True)),
        ]
        return slot
