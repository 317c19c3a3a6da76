"""The tuned Montgomery multiplier that uses no DSP block."""

from amaranth_ecc.errors import UsageError
from amaranth_ecc.field.prime.digit_serial import DigitSerial, check_headroom, check_segment
from amaranth_ecc.field.prime.reduction import signed_windows
from amaranth_ecc.field.prime.rows import LUT_INPUTS, BoothRows, TableRows
from amaranth_ecc.field.prime.scaled_montgomery import ScaledMontgomery
from amaranth_ecc.interfaces import Family, Modulus
from amaranth_ecc.model.fields import PrimeField


class MontgomeryLut(DigitSerial):
    """Tuned Montgomery multiplier in LUTs: several bits a cycle, short carry chains, overlapped jobs.

    It takes ``radix`` bits of ``b`` a cycle, and no carry in its loop runs much further than ``segment``
    bits. Operands may be ``headroom`` times as large as results. A fixed modulus is reduced by tables,
    or by wiring alone if it is sparse; a loadable one by a second set of rows.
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
        if radix is None:
            radix = 4 if family == "ice40" else 8  # An iCE40 must hold the rest of the core too.
        if radix % 2 or not 2 <= radix <= 32:
            raise UsageError(f"The radix must be an even number of bits from 2 to 32, not {radix}")
        self.radix = radix
        self.segment = max(radix, 24 if family == "ice40" else 44) if segment is None else segment
        check_segment(self.segment, radix)
        check_headroom(headroom)
        datapath = ScaledMontgomery(
            field,
            radix=radix,
            segment=self.segment,
            piece=self.segment * 11 // 6,  # The final adder has one level of logic, and the loop two.
            headroom=headroom,
            modulus=modulus,
            number_rows=lambda bits: BoothRows(bits, radix),
            constant_rows=lambda number: TableRows(signed_windows(number, gap=radix + LUT_INPUTS), radix),
        )
        super().__init__(field, datapath, headroom=headroom)
