"""The double-and-add of Hossain et al., with a whole doubling and addition in each cycle (hossain2017)."""

from dataclasses import dataclass

from amaranth import Cat, Const, Module, Mux, Value

from amaranth_ecc.cores.binary.core import ProgrammedCore
from amaranth_ecc.cores.binary.datapath import Datapath
from amaranth_ecc.cores.binary.slot import Slot
from amaranth_ecc.field.binary.parallel import ParallelMultiplier, multiply
from amaranth_ecc.field.binary.squarer import square
from amaranth_ecc.field.binary.unscaled import build_multiplier
from amaranth_ecc.field.prime.modular import named
from amaranth_ecc.interfaces import Family, Recipe
from amaranth_ecc.microcode.binary.program import Program, block
from amaranth_ecc.microcode.binary.routines import check_curve, constants, inversion, validation
from amaranth_ecc.microcode.formula import Formula
from amaranth_ecc.model.curves import BinaryCurve
from amaranth_ecc.model.fields import BinaryField

_JACOBIAN = (2, 3)

# The paper's equations are lost in our copy. These have exactly its counts of operations.
DOUBLE = Formula(
    "IEEE 1363",
    inputs="X Y Z fourth_root_of_b",
    outputs="X3 Y3 Z3",
    text="""
        XX = X**2
        ZZ = Z**2
        Z3 = X * ZZ
        X3 = ((X + fourth_root_of_b * ZZ)**2)**2
        Y3 = XX**2 * Z3 + (Z3 + XX + Y * Z) * X3
    """,
)
ADD_AFFINE = Formula(
    "IEEE 1363",
    inputs="X Y Z x y a",
    outputs="X3 Y3 Z3 W R",
    text="""
        ZZ = Z**2
        W = X + x * ZZ
        R = Y + y * (Z * ZZ)
        Z3 = Z * W
        T = R + Z3
        L = Z3**2
        X3 = a * L + T * R + W * W**2
        Y3 = T * X3 + (R * x + Z3 * y) * L
    """,
)

_INFINITY = "X = Y = one; Z = 0;"
# A new bit is there a cycle after it is asked for: for the next step, or for the addition after a doubling.
_STEP = "X = next_X; Y = next_Y; Z = next_Z; next_bit()"
_DOUBLING = "X = double_X; Y = double_Y; Z = double_Z;"
# An unchecked scalar can exceed n, and the double can then be P itself. The paper keeps 2P for that case.
# The compiler does not see what a wire depends on, so the repeat is what puts the doubling after the load.
_TWICE_P = "X = x; Y = y; Z = one;" + 2 * "X2 = double_X; Y2 = double_Y; Z2 = double_Z;"
_AFFINE = "C = A * A; A = A * C; X = X * C; Y = Y * A"


class Hossain2017(ProgrammedCore):
    """Combined doubling and addition in Jacobian coordinates, one scalar bit a cycle (hossain2017).

    The step is combinational, on 14 bit-parallel multipliers for a Koblitz curve and 15 otherwise. With
    ``combined=false`` the doubling and the addition take a cycle each. Validation and the final inversion
    have one more multiplier; ``as_published`` leaves them out.
    """

    def __init__(
        self,
        curve: BinaryCurve,
        *,
        combined: bool = True,
        as_published: bool = False,
        family: Family = "ecp5",
    ) -> None:
        check_curve(curve)
        self._combined = combined
        bits = curve.field.bits
        start, step = (_INFINITY + "next_bit()", _STEP) if combined else (_INFINITY, _DOUBLING + _STEP)
        loop = [block(start), block(step, bits)]
        if as_published:
            program = Program([block(_TWICE_P), *loop], ("X", "Y", "Z"), constants(curve))
        else:
            ending = [block("A = D = Z * one; infinite |= zero(D)"), *inversion(bits), block(_AFFINE)]
            program = Program([*validation(curve), *loop, *ending], ("X", "Y"), constants(curve))
        multiplier = (
            None if as_published else build_multiplier(Recipe(ParallelMultiplier), curve.field, family)
        )
        super().__init__(curve, program, multiplier, family=family, as_published=as_published)
        self.z_powers = _JACOBIAN if as_published else None

    def wires(self, m: Module, datapath: Datapath, slot: Slot) -> dict[str, Value]:
        field, known = self.curve.field, self.program.constants

        def evaluate(formula: Formula, *arguments: Value | int) -> list[Value]:
            return [result.value for result in formula(*(_Element(m, field, value) for value in arguments))]

        point = [datapath[name] for name in "XYZ"]
        double = evaluate(DOUBLE, *point, known["fourth_root_of_b"])
        base = double if self._combined else point
        *added, run, rise = evaluate(ADD_AFFINE, *base, slot.x, slot.y, known["a"])
        total = Cat(added)
        if self.as_published:
            total = Mux(Cat(run, rise).any(), total, Cat(datapath[name] for name in ("X2", "Y2", "Z2")))
        total = Mux(base[2].any(), total, Cat(slot.x, slot.y, Const(1, field.bits)))
        chosen = named(m, "chosen", Mux(slot.scalar.bit, total, Cat(base)))
        wires = {f"double_{name}": value for name, value in zip("XYZ", double, strict=True)}
        return wires | {
            f"next_{name}": chosen.word_select(place, field.bits) for place, name in enumerate("XYZ")
        }


@dataclass(frozen=True)
class _Element:
    """A value whose operators build combinational logic. A product with 0 or 1 builds none."""

    m: Module
    field: BinaryField
    value: Value | int

    def _with(self, value: Value | int) -> "_Element":
        return _Element(self.m, self.field, value)

    def __add__(self, other: "_Element") -> "_Element":
        return self._with(named(self.m, "sum", Value.cast(self.value) ^ other.value))

    def __mul__(self, other: "_Element") -> "_Element":
        if isinstance(self.value, int) and self.value < 2:
            return other if self.value else self
        return self._with(multiply(self.m, self.field, Value.cast(self.value), Value.cast(other.value)))

    def __pow__(self, exponent: int) -> "_Element":
        assert exponent == 2
        return self._with(square(self.m, self.field, Value.cast(self.value)))
