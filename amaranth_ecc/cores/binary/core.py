"""A processor over GF(2^m) that runs one program on one multiplier."""

from typing import Any

from amaranth import Module, Value
from amaranth.lib import wiring

from amaranth_ecc.cores.binary.batch import BatchDatapath, delayed, run_batches
from amaranth_ecc.cores.binary.datapath import Datapath, Tap
from amaranth_ecc.cores.binary.slot import Slot, multiply_format
from amaranth_ecc.cores.port import Port
from amaranth_ecc.field.binary.unscaled import plain_product
from amaranth_ecc.interfaces import Family, Multiplier, Processor
from amaranth_ecc.microcode.binary.compiler import compile_program, product_of
from amaranth_ecc.microcode.binary.program import Program
from amaranth_ecc.microcode.binary.timing import Target
from amaranth_ecc.model.curves import BinaryCurve
from amaranth_ecc.protocol import WORD_BITS, Operation

_STREAMS = ("job", "operands", "status", "results")


def add_port(m: Module, core: Processor, *, limb_bits: int = WORD_BITS, jobs: int = 1) -> Port:
    """The core's port. A `Slot` takes limbs of one word."""
    limbs = -(-max(layout.bits for layout in core.formats.values() if layout.operands) // limb_bits)
    m.submodules.port = port = Port(core, limb_bits=limb_bits, limbs=limbs, jobs=jobs)
    wiring.connect(m, wiring.flipped(core.i), port.i)
    wiring.connect(m, wiring.flipped(core.o), port.o)
    return port


def serve(m: Module, port: Port, worker: Any, streams: tuple[str, ...] = _STREAMS) -> None:
    """Connect a port's streams to those of the same names on ``worker``."""
    for name in streams:
        wiring.connect(m, getattr(port, name), getattr(worker, name))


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
        target = Target(-(-multiplier.latency // jobs), multiplier.interval) if multiplier else Target(1, 1)
        codes = [compile_program(program, target)]
        port = add_port(m, self, jobs=jobs)
        m.submodules.slot = slot = Slot(
            {Operation.MULTIPLY: self.curve},
            limbs=self.formats[Operation.MULTIPLY].words,
            results=len(program.results),
            validates=not self.as_published,
            jobs=jobs,
        )
        if jobs == 1:
            datapath = Datapath(codes, field.bits, self._family)
            serve(m, port, slot)
            inputs = _run_singly(m, slot, datapath)
        else:
            datapath = BatchDatapath(codes, field.bits, self._family, jobs)
            serve(m, port, slot, _STREAMS[1:])
            inputs = run_batches(m, port, slot, datapath)
        m.submodules.datapath = datapath
        m.d.comb += [slot.invalid.eq(datapath.flags["invalid"]), slot.infinite.eq(datapath.flags["infinite"])]
        m.d.comb += [
            result.eq(datapath[name]) for result, name in zip(slot.coordinates, program.results, strict=True)
        ]

        inputs |= self.wires(m, datapath, slot)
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
                m, plain_product(m, field, multiplier), -multiplier.latency % jobs
            )
        values = {Tap(name): value for name, value in {**inputs, **program.constants}.items()}
        values |= datapath.derive(m, field)
        m.d.comb += [datapath.taps[tap].eq(value) for tap, value in values.items() if tap in datapath.taps]
        return m

    def wires(self, m: Module, datapath: Datapath, slot: Slot) -> dict[str, Value]:
        """Any further inputs of the program, which may be combinational functions of its registers."""
        return {}


def _run_singly(m: Module, slot: Slot, datapath: Datapath) -> dict[str, Value]:
    [scalar], sequencer = slot.scalars, datapath.sequencer
    m.d.comb += [
        sequencer.select.valid.eq(scalar.restart),
        sequencer.start.valid.eq(slot.start.valid),
        slot.start.ready.eq(sequencer.start.ready),
        slot.done.eq(datapath.done),
        scalar.next_bit.eq(datapath.next_bit),
        datapath.flags["bit"].eq(scalar.bit),
        datapath.flags["swap"].eq(scalar.swap),
    ]
    return {"x": slot.x, "y": slot.y}
