"""The tuned Montgomery multiplier on DSP blocks."""

from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.prime.digit_serial import DigitSerialMontgomery
from amaranth_ecc.field.prime.reduction import scaled_modulus, signed_windows
from amaranth_ecc.field.prime.rows import DspRows, Rows, TableRows, spans
from amaranth_ecc.field.primitives import MULTIPLIER_BITS
from amaranth_ecc.interfaces import Family, Modulus
from amaranth_ecc.model.fields import PrimeField

SPARSE_TERMS = 6


def _terms(number: int) -> dict[int, int] | None:
    """The signed powers of two that make up ``number``, if they are few."""
    terms = signed_windows(number)
    return terms if len(terms) <= SPARSE_TERMS else None


class MontgomeryDsp(DigitSerialMontgomery):
    """Tuned Montgomery multiplier on DSP blocks: one or more limbs of b a cycle, overlapped jobs.

    It takes ``radix`` bits of ``b`` a cycle, with one row of blocks for each limb of those. Operands may be
    ``headroom`` times as large as results. A sparse modulus is reduced without any block.
    """

    def __init__(
        self,
        field: PrimeField,
        *,
        radix: int | None = None,
        segment: int | None = None,
        headroom: int = 1,
        modulus: Modulus = "fixed",
        family: Family = "ecp5",
    ) -> None:
        limb = MULTIPLIER_BITS[family]
        if radix is None:
            # A scaled modulus grows by several digits, which undoes the gain of wider ones.
            p = field.modulus
            unscaled = modulus == "fixed" and _terms(p) and abs(scaled_modulus(p, 4 * limb, signed=True)) == p
            radix = 2 * limb if unscaled else limb
        if not 2 <= radix <= 4 * limb:
            raise UsageError(f"The radix must be from 2 to {4 * limb} bits, not {radix}")
        self.radix = radix
        self.segment = max(radix, 48) if segment is None else segment

        def number_rows(bits: int) -> Rows:
            return DspRows({span.start: span for span in spans(bits, limb)}, radix, family)

        def constant_rows(number: int) -> Rows:
            if terms := _terms(number):
                return TableRows(terms, radix, latency=0)
            pieces: dict[int, int | range] = {
                column + span.start: piece if window > 0 else -piece
                for column, window in signed_windows(number, gap=limb).items()
                for span in spans(window.bit_length(), limb)
                if (piece := (abs(window) >> span.start) % (1 << limb))
            }
            return DspRows(pieces, radix, family)

        super().__init__(
            field,
            radix=radix,
            segment=self.segment,
            piece=self.segment * 7 // 3,  # The final adder has one level of logic, and the loop two.
            headroom=headroom,
            modulus=modulus,
            number_rows=number_rows,
            constant_rows=constant_rows,
            fused=True,
        )
