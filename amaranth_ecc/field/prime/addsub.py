"""The combined modular adder and subtractor of Hossain and Hossain (hossain2019, Algorithms 1 and 2)."""

from amaranth import Module

from amaranth_ecc.field.prime.modular import add_or_subtract
from amaranth_ecc.field.prime.unit import PrimeUnit, modulus_of
from amaranth_ecc.interfaces import Modulus
from amaranth_ecc.model.fields import PrimeField


class AddSub(PrimeUnit):
    """Modular adder and subtractor, one result a cycle (hossain2019).

    Stream ``i`` takes ``a`` and ``b``, both below p, and ``subtract``. One cycle later, stream ``o`` gives
    the ``result`` a ± b mod p.
    """

    def __init__(self, field: PrimeField, *, modulus: Modulus = "fixed") -> None:
        operands = {"a": field.bits, "b": field.bits, "subtract": 1}
        super().__init__(field, modulus, operands=operands, result="result", latency=1, interval=1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        job = self.i.payload
        result = add_or_subtract(m, job.a, job.b, job.subtract, modulus_of(self))
        m.d.comb += self.i.ready.eq(self.o.ready | ~self.o.valid)
        with m.If(self.i.ready):
            m.d.sync += [self.o.valid.eq(self.i.valid), self.o.payload.result.eq(result)]
        return m
