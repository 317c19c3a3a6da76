"""Solinas's reduction modulo P-256's prime (FIPS 186-4, D.2.3; hossain2019, Algorithm 7)."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value

from amaranth_ecc.field.prime.modular import add, named

P256 = 2**256 - 2**224 + 2**192 + 2**96 - 1

# Each term's weight, and the 32-bit words of the input that make it, most significant first.
_TERMS = (
    (+1, (7, 6, 5, 4, 3, 2, 1, 0)),
    (+1, (15, 14, None, None, None, 10, 9, 8)),
    (+1, (8, 13, 15, 14, 13, 11, 10, 9)),
    (+2, (15, 14, 13, 12, 11, None, None, None)),
    (+2, (None, 15, 14, 13, 12, None, None, None)),
    (-1, (10, 8, None, None, None, 13, 12, 11)),
    (-1, (11, 9, None, None, 15, 14, 13, 12)),
    (-1, (12, None, 10, 9, 8, 15, 14, 13)),
    (-1, (13, None, 11, 10, 9, None, 15, 14)),
)
_ESTIMATE_BITS = 6
_QUOTIENTS = range(-4, 8)


def reduce_p256(m: Module, value: Value) -> Signal:
    """Any 512-bit ``value`` modulo P-256's prime, combinationally.

    The terms' sum lies between −4p and 7p. Its nearest multiple of p is estimated from their top bits, and
    subtracted as one more term. What is left is within ±0.7p, so it needs at most one more p.
    """
    added: list[Value] = []
    taken: list[Value] = []
    estimate: Value = Const(1 << _ESTIMATE_BITS - 1)
    for weight, words in _TERMS:
        term = Cat(Const(0, 32) if word is None else value.word_select(word, 32) for word in reversed(words))
        term = term.shift_left(abs(weight) - 1)
        top = term[256 - _ESTIMATE_BITS :]
        (added if weight > 0 else taken).append(term)
        estimate = estimate + top if weight > 0 else estimate - top

    multiple = Signal(257)
    with m.Switch(named(m, "quotient", (estimate >> _ESTIMATE_BITS)[:4].as_signed())):
        for quotient in _QUOTIENTS:
            with m.Case(quotient):
                m.d.comb += multiple.eq(-quotient * P256)

    difference = named(m, "difference", add(_sum(m, added), _sum(m, taken), 257, subtract=Const(1)))
    remainder = named(m, "remainder", add(difference, multiple, 257))
    return named(m, "reduced", Mux(remainder[-1], add(remainder, Const(P256), 256), remainder[:256]))


def _sum(m: Module, terms: Sequence[Value]) -> Value:
    if len(terms) == 1:
        return terms[0]
    half = (len(terms) + 1) // 2
    return named(m, "subtotal", add(_sum(m, terms[:half]), _sum(m, terms[half:]), 257))
