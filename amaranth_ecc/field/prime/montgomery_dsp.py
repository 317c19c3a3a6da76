"""The tuned Montgomery multiplier on DSP blocks."""

from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.prime.digit_serial import DigitSerial, check_headroom, check_segment
from amaranth_ecc.field.prime.folding import Folding
from amaranth_ecc.field.prime.reduction import scaled_modulus, signed_windows
from amaranth_ecc.field.prime.rows import DspRows, Rows, TableRows, spans
from amaranth_ecc.field.prime.scaled_montgomery import ScaledMontgomery
from amaranth_ecc.field.primitives import MULTIPLIER_BITS
from amaranth_ecc.interfaces import Family, Modulus
from amaranth_ecc.model.fields import PrimeField

SPARSE_TERMS = 6


def _terms(number: int) -> dict[int, int] | None:
    """The signed powers of two that make up ``number``, if they are few."""
    terms = signed_windows(number)
    return terms if len(terms) <= SPARSE_TERMS else None


class MontgomeryDsp(DigitSerial):
    """Tuned Montgomery multiplier on DSP blocks: one or more limbs of b a cycle, overlapped jobs.

    It takes ``radix`` bits of ``b`` a cycle, with one row of blocks for each limb of those. Operands may be
    ``headroom`` times as large as results. A sparse modulus is reduced without any block. One just
    below a power of two, such as secp256k1's, is folded instead of scaled, and then ``scale`` is 1.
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
        limb, p = MULTIPLIER_BITS[family], field.modulus
        self.radix = 2 * limb if radix is None else radix
        if not 2 <= self.radix <= 4 * limb:
            raise UsageError(f"The radix must be from 2 to {4 * limb} bits, not {radix}")
        self.segment = max(self.radix, 48) if segment is None else segment
        check_segment(self.segment, self.radix)
        check_headroom(headroom)

        def number_rows(bits: int) -> Rows:
            return DspRows({span.start: span for span in spans(bits, limb)}, self.radix, family)

        def constant_rows(number: int) -> Rows:
            if terms := _terms(number):
                return TableRows(terms, self.radix, latency=0)
            pieces: dict[int, int | range] = {
                column + span.start: piece if window > 0 else -piece
                for column, window in signed_windows(number, gap=limb).items()
                for span in spans(window.bit_length(), limb)
                if (piece := (abs(window) >> span.start) % (1 << limb))
            }
            return DspRows(pieces, self.radix, family)

        piece = self.segment * 7 // 3  # The final adder has one level of logic, and the loop two.
        fixed = modulus == "fixed"
        unscaled = fixed and _terms(p) and abs(scaled_modulus(p, 4 * limb, signed=True)) == p
        datapath = None
        if fixed and not unscaled and (terms := _terms((1 << field.bits) - p)):
            datapath = Folding.fitting(p, terms, number_rows, headroom=headroom, piece=piece)
        if radix is None and not (datapath or unscaled):
            self.radix = limb  # A scaled modulus grows by several digits, which undoes wider ones' gain.
        datapath = datapath or ScaledMontgomery(
            field,
            radix=self.radix,
            segment=self.segment,
            piece=piece,
            headroom=headroom,
            modulus=modulus,
            number_rows=number_rows,
            constant_rows=constant_rows,
            fused=True,
        )
        super().__init__(field, datapath, headroom=headroom)
