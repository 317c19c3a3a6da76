"""Affine τ-adic point multiplication on a Koblitz curve: the design that abdulhadi2020 measured."""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from amaranth_ecc.cores.port import OPERATION_BITS, STATUS_BITS
from amaranth_ecc.field.binary.divider import Divider
from amaranth_ecc.field.binary.squarer import square
from amaranth_ecc.field.binary.unscaled import plain_product
from amaranth_ecc.field.prime.modular import gate, named
from amaranth_ecc.interfaces import Multiplier
from amaranth_ecc.model.curves import BinaryCurve
from amaranth_ecc.protocol import Status


class TauAdic(wiring.Component):
    """kP behind a `Port` with whole operands. It checks nothing, and its time depends on k.

    It takes the τ-adic non-adjacent form of k = u + vτ from the bottom. Each digit costs a cycle for the
    Frobenius map P = (x², y²), and a non-zero one also a division and a product for Q = Q ± P.
    """

    job: stream.Interface
    operands: stream.Interface
    status: stream.Interface
    results: stream.Interface

    def __init__(self, curve: BinaryCurve, multiplier: Multiplier) -> None:
        self._curve, self._multiplier = curve, multiplier
        super().__init__(
            {
                "job": In(stream.Signature(OPERATION_BITS)),
                "operands": In(stream.Signature(curve.field.bits)),
                "status": Out(stream.Signature(STATUS_BITS)),
                "results": Out(stream.Signature(curve.field.bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        field, a = self._curve.field, self._curve.a
        m.submodules.multiplier = multiplier = self._multiplier  # pyright: ignore[reportArgumentType]
        m.submodules.divider = divider = Divider(field)
        u, v = (Signal(signed(field.bits + 2), name=name, reset_less=True) for name in "uv")
        px, py, qx, qy = (Signal(field.bits, name=name, reset_less=True) for name in ("px", "py", "qx", "qy"))
        infinite, same_x, same_y = Signal(), Signal(), Signal(name="same_y")

        negative = named(m, "negative", u[0] & (u[1] ^ v[0]))  # The digit is −1, as u − 2v is 3 modulo 4.
        signed_y = named(m, "signed_y", py ^ gate(px, negative))
        px_squared, py_squared = square(m, field, px), square(m, field, py)
        slope = divider.o.payload.quotient
        slope_squared, product = square(m, field, slope), plain_product(m, field, multiplier)
        m.d.sync += [same_x.eq(px == qx), same_y.eq(signed_y == qy)]
        m.d.comb += [
            divider.i.payload.a.eq(signed_y ^ Mux(same_x, px_squared, qy)),
            divider.i.payload.b.eq(px ^ gate(qx, ~same_x)),
            divider.o.ready.eq(1),
            multiplier.i.payload.a.eq(slope),
            multiplier.i.payload.b.eq(px ^ qx),
            multiplier.o.ready.eq(1),
            self.status.payload.eq(Mux(infinite, Status.INFINITY, Status.OK)),
        ]

        def next_digit() -> None:
            """Divide u − digit + vτ by τ, where τ² = μτ − 2 and μ is 1 if a is, and otherwise −1."""
            half = u.shift_right(1)
            m.d.sync += [u.eq(v + half + negative if a else v + ~half + ~negative), v.eq(~half + ~negative)]
            m.d.sync += [px.eq(px_squared), py.eq(py_squared)]
            m.next = "digit"

        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.job.ready.eq(1)
                m.d.sync += [v.eq(0), infinite.eq(1)]
                with m.If(self.job.valid):
                    m.next = "take u"
            for register, following in ((u, "take px"), (px, "take py"), (py, "digit")):
                with m.State(f"take {register.name}"):
                    m.d.comb += self.operands.ready.eq(1)
                    m.d.sync += register.eq(self.operands.payload)
                    with m.If(self.operands.valid):
                        m.next = following
            with m.State("digit"):
                with m.If(u[0]):
                    m.next = "add"
                with m.Else():
                    next_digit()
                    with m.If((u == 0) & (v == 0)):
                        m.next = "status"
            with m.State("add"):
                with m.If(infinite):
                    m.d.sync += [qx.eq(px), qy.eq(signed_y), infinite.eq(0)]
                    next_digit()
                with m.Elif(same_x & ~same_y):
                    m.d.sync += infinite.eq(1)
                    next_digit()
                with m.Else():
                    m.d.comb += divider.i.valid.eq(1)
                    m.next = "divide"
            with m.State("divide"), m.If(divider.o.valid):
                m.d.sync += qx.eq(slope_squared ^ slope ^ px ^ qx ^ a)
                m.next = "issue"
            with m.State("issue"):
                m.d.comb += multiplier.i.valid.eq(1)
                with m.If(multiplier.i.ready):
                    m.next = "multiply"
            with m.State("multiply"), m.If(multiplier.o.valid):
                m.d.sync += qy.eq(product ^ qx ^ signed_y)
                next_digit()
            with m.State("status"):
                m.d.comb += self.status.valid.eq(1)
                with m.If(self.status.ready):
                    m.next = "give qx"
            for register, following in ((qx, "give qy"), (qy, "idle")):
                with m.State(f"give {register.name}"):
                    m.d.comb += [self.results.valid.eq(1), self.results.payload.eq(register)]
                    with m.If(self.results.ready):
                        m.next = following
        return m
