"""What the four multipliers of Hossain and Hossain share (hossain2019): a whole product, then a reduction."""

from abc import ABC, abstractmethod

from amaranth import Cat, Module, Mux, Value

from amaranth_ecc.field.prime.modular import named, reduce_once
from amaranth_ecc.field.prime.p256_reduction import P256, reduce_p256
from amaranth_ecc.field.prime.unit import modulus_of
from amaranth_ecc.field.sequencer import Sequencer
from amaranth_ecc.interfaces import Multiplier
from amaranth_ecc.model.fields import PrimeField


class FullProductMultiplier(Multiplier, ABC):
    """Builds the 2w-bit product in ``rounds`` cycles, and then reduces it.

    The reduction takes one cycle for P-256's prime, and w cycles of restoring division for any other. The
    paper's counts leave no cycle for loading, so the first round works straight from stream ``i``.
    """

    def __init__(self, field: PrimeField, *, rounds: int) -> None:
        self._rounds = rounds
        cycles = rounds + (1 if field.modulus == P256 else field.bits)
        super().__init__(field, latency=cycles, interval=cycles)

    @abstractmethod
    def multiply(self, m: Module, job: Sequencer, advance: Value) -> Value:
        """Do a round whenever ``advance`` is high, and give the registers that end up as the product.

        The first round is the one in which ``job.busy`` is low. The product is needed until ``job.last``.
        """

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits, result = self.field.bits, self.o.payload.product
        m.submodules.sequencer = job = Sequencer(self.i, self.o, steps=self.latency - 1)
        advance = named(m, "advance", job.start | (job.busy & (job.step < self._rounds - 1)))
        product = self.multiply(m, job, advance)

        if self.field.modulus == P256:
            reduced = reduce_p256(m, product)
        else:
            position = named(m, "position", (job.step - (self._rounds - 1))[: (bits - 1).bit_length()])
            remainder = Mux(position == 0, product[bits : 2 * bits], result)
            next_bit = product[:bits][::-1].bit_select(position, 1)
            reduced = reduce_once(m, named(m, "shifted", Cat(next_bit, remainder)), modulus_of(self))
        with m.If(job.busy & ~advance):
            m.d.sync += result.eq(reduced)
        return m
