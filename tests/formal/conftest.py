"""The contract of an arithmetic unit as a circuit, and the Yosys scripts that prove it."""

import re
from types import SimpleNamespace

import pytest
from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.back import rtlil
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.model.fields import BinaryField
from amaranth_ecc.toolchain.netlist import primitive_models
from amaranth_ecc.toolchain.yosys import run_yosys

FAULTS = ("unasked", "mistimed", "unready", "withdrawn", "stuck", "overfull", "changed", "wrong")


def remainder(value, field):
    if not isinstance(field, BinaryField):
        return value % field.modulus
    powers = [field.reduce(1 << i) for i in range(len(value))]
    return Cat(
        (value & sum((p >> j & 1) << i for i, p in enumerate(powers))).xor() for j in range(field.bits)
    )


def product(m, a, b, field):
    total = Signal(len(a) + len(b))
    if isinstance(field, BinaryField):
        columns = [[a[i] & b[k - i] for i in range(len(a)) if 0 <= k - i < len(b)] for k in range(len(total))]
        m.d.comb += total.eq(Cat(Cat(column).xor() for column in columns))
    else:
        m.d.comb += total.eq(a * b)
    return remainder(total, field)


def is_answer(m, unit, field, job, result):
    """Whether ``result`` is what ``unit`` owes for ``job``, in ``field``."""
    a, b, p = job["a"], job["b"], field.modulus
    if "subtract" in job:
        return result == Mux(job["subtract"], a + p - b, a + b) % p
    if "quotient" in unit.o.payload.shape().members:
        return (result < p) & Mux(b == 0, result == 0, product(m, result, b, field) == a)
    scaled = product(m, result, Const(field.reduce(unit.scale)), field)
    in_range = result < unit.result_bound // unit.field.size * field.size
    return in_range & (scaled == product(m, a, b, field))


class Contract(wiring.Component):
    """Leaves every input of ``unit`` free, its reset too, and has a bit of ``found`` for each of ``faults``.

    The result is checked for a job that ``watch`` picks, among those with the given ``operands`` or, by
    default, with any that are in range. The jobs around it may have any operands at all.
    """

    def __init__(self, unit, field, faults=FAULTS, operands=None):
        self.unit, self.field, self.operands = unit, field, operands
        self.sought = faults
        self.faults = Signal(data.StructLayout(dict.fromkeys(FAULTS, 1)))
        self.limbs = getattr(unit, "limbs", 1)
        self.capacity = -(-(unit.latency + self.limbs - 1) // unit.interval)
        inputs = {"payload": len(unit.i.payload.as_value()), "valid": 1, "ready": 1, "watch": 1}
        outputs = {"found": len(faults), "eligible": 1, "due": 1}
        super().__init__({k: In(v) for k, v in inputs.items()} | {k: Out(v) for k, v in outputs.items()})

    def elaborate(self, platform):
        m = Module()
        m.submodules.unit = unit = self.unit
        m.d.comb += [
            unit.i.payload.eq(self.payload),
            unit.i.valid.eq(self.valid),
            unit.o.ready.eq(self.ready),
        ]
        if getattr(unit, "loadable", False):
            m.d.comb += unit.configuration.eq(unit.configure(self.field.modulus))

        taken, given = self.transfers(m, unit.i), self.transfers(m, unit.o)
        pending = Signal(range(self.capacity + 2))
        m.d.sync += pending.eq(pending + taken.first - given.last)
        self.handshake(m, taken, given, pending)
        self.arithmetic(m, taken, given, pending)
        m.d.comb += self.found.eq(Cat(self.faults[name] for name in self.sought))
        return m

    def transfers(self, m, stream):
        """Where a stream is among a number's limbs, and each whole number as its last limb passes."""
        limb, first, last = Signal(range(max(self.limbs, 2))), Signal(), Signal()
        moves = stream.valid & stream.ready
        m.d.comb += [first.eq(moves & (limb == 0)), last.eq(moves & (limb == self.limbs - 1))]
        numbers = {}
        for name, member in stream.payload.shape():
            earlier = Signal(member.width * (self.limbs - 1))
            numbers[name] = Cat(earlier, stream.payload[name])
            with m.If(moves):
                m.d.sync += earlier.eq(numbers[name][member.width :])
        with m.If(moves):
            m.d.sync += limb.eq(Mux(last, 0, limb + 1))
        return SimpleNamespace(first=first, last=last, midway=limb != 0, numbers=numbers)

    def handshake(self, m, taken, given, pending):
        i, o, latency, interval = self.unit.i, self.unit.o, self.unit.latency, self.unit.interval
        waiting, starved = o.valid & ~o.ready, taken.midway & ~i.valid
        was_waiting, shown = Signal(), Signal(len(o.payload.as_value()))
        stalled = Signal()  # Timing is exact only if neither side has stalled since the unit was last empty.
        ages = Signal(latency)
        rested = Signal(range(interval + 1), init=interval)
        silence = Signal(range(latency + self.limbs + 2))

        m.d.sync += [
            was_waiting.eq(waiting),
            shown.eq(o.payload),
            ages.eq(Cat(taken.first, Mux(stalled, 0, ages))),
            rested.eq(Mux(taken.first | stalled, 1, rested + (rested < interval))),
            silence.eq(Mux((pending == 0) | o.valid | starved, 0, silence + 1)),
            stalled.eq(waiting | starved | (stalled & (pending != 0))),
        ]
        m.d.comb += [
            self.faults.unasked.eq(o.valid & (pending == 0)),
            self.faults.mistimed.eq(~stalled & (o.valid != (ages[-1] | given.midway))),
            self.faults.unready.eq(~(stalled | waiting | i.ready) & ((rested == interval) | taken.midway)),
            self.faults.withdrawn.eq(was_waiting & ~o.valid),
            self.faults.changed.eq(was_waiting & (o.payload.as_value() != shown)),
            self.faults.stuck.eq(silence > latency + self.limbs),
            self.faults.overfull.eq(pending > self.capacity),
        ]

    def arithmetic(self, m, taken, given, pending):
        unit, field, numbers = self.unit, self.field, taken.numbers
        if self.operands:
            job = {name: Const(self.operands.get(name, 0), len(number)) for name, number in numbers.items()}
            m.d.comb += self.eligible.eq(Cat(job.values()) == Cat(numbers.values()))
        else:
            bound = getattr(unit, "operand_bound", unit.field.size) // unit.field.size * field.size
            job = {name: Signal(len(number), name=f"job_{name}") for name, number in numbers.items()}
            m.d.comb += self.eligible.eq((numbers["a"] < bound) & (numbers["b"] < bound))

        watching, ahead = Signal(), Signal.like(pending)
        with m.If(self.watch & ~watching & taken.last & self.eligible):
            m.d.sync += [watching.eq(1), ahead.eq(pending + taken.first - given.last - 1)]
            if not self.operands:
                m.d.sync += Cat(job.values()).eq(Cat(numbers.values()))
        with m.Elif(self.due):
            m.d.sync += watching.eq(0)
        with m.Elif(watching & given.last):
            m.d.sync += ahead.eq(ahead - 1)

        (result,) = given.numbers.values()
        m.d.comb += [
            self.due.eq(watching & (ahead == 0) & given.last),
            self.faults.wrong.eq(self.due & ~is_answer(m, unit, field, job, result)),
        ]


class Prover:
    """Each proof gives the faults in its counterexample, and so none if it holds."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, contract, *script):
        text = rtlil.convert(contract, name="contract", emit_src=False)
        (self.folder / "contract.il").write_text(text)
        (self.folder / "models.v").write_text("\n".join(primitive_models().values()))
        read = ["read_rtlil contract.il", "read_verilog -sv models.v", "hierarchy -check -top contract"]
        flatten = ["proc -norom", "flatten", "setundef -zero -init", "opt_clean", "check -assert"]
        run_yosys("\n".join([*read, *flatten, *script]), self.folder)

    def every_operand(self, unit, field=None, *, from_any_state=True):
        """One job without stalls, straight after a reset, while more jobs follow it in."""
        contract = Contract(unit, field or unit.field)
        offered = 1 + contract.limbs
        cycles = offered + unit.latency
        self.run(
            contract,
            "setattr -unset init w:*" if from_any_state else "",
            "memory",
            "opt -keepdc -nodffe -nosdff",
            f"tee -o sat.log sat -seq {cycles} -set valid 1 -set ready 1 -set watch 1"
            f" -set rst 0 -set-at 1 rst 1 -set-at {offered} eligible 1"
            f" -prove-skip {cycles - 1} -prove due 1 -prove found 0 -show payload,found,due",
        )
        log = (self.folder / "sat.log").read_text()
        if "no model found: SUCCESS!" in log:
            return set()
        print(log)
        bits = int(re.findall(r"\\found +(\d+)", log)[-1])
        return {fault for index, fault in enumerate(FAULTS) if bits >> index & 1} or {"mistimed"}

    def handshake(self, unit):
        return self.for_all_time(unit, tuple(fault for fault in FAULTS if fault != "wrong"))

    def results(self, unit, operands=None):
        return self.for_all_time(unit, ("wrong",), operands)

    def for_all_time(self, unit, faults=FAULTS, operands=None):
        """Any inputs, stalls and resets without end, by property-directed reachability.

        The ABC that does it is built into Yosys, and runs only as the `abc` pass. So the script sets that
        pass's own circuit aside, proves ours, and hands the first one back.
        """
        abc = ["write_blif aside.blif", "read_aiger contract.aig", "dc2", "pdr"]
        abc += ["write_status status.txt", "read_blif aside.blif"]
        (self.folder / "status.txt").unlink(missing_ok=True)
        (self.folder / "pdr.abc").write_text("\n".join(abc) + "\n")
        self.run(
            Contract(unit, unit.field, faults, operands),
            "delete -output w:eligible w:due",
            "memory",
            "opt -nodffe -nosdff",
            "techmap",
            "setundef -zero -init",
            "dffunmap",
            "aigmap",
            "opt_clean",
            "write_aiger -zinit contract.aig",
            "abc -script /pdr.abc",
        )
        verdict, *details = (self.folder / "status.txt").read_text().split()
        assert verdict in ("snl_UNSAT", "snl_SAT")
        return set() if verdict == "snl_UNSAT" else {faults[int(details[2])]}


@pytest.fixture
def prover(tmp_path):
    return Prover(tmp_path)
