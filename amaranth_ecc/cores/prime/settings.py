"""What a core with a loadable curve keeps outside its registers: loop counts and its units' moduli."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data

from amaranth_ecc.interfaces import PUBLIC
from amaranth_ecc.microcode.prime.isa import Parameter
from amaranth_ecc.model.curves import Curve

_PROBES = (5, 7)


class Settings:
    """One shift register, which ``CONFIGURE`` instructions fill from the top.

    ``moduli`` says what each of ``units`` works modulo.
    """

    def __init__(
        self,
        counts: Sequence[Parameter],
        units: Sequence[Any],
        moduli: Sequence[Parameter],
        register_bits: int,
    ) -> None:
        self._register_bits = register_bits
        self._counts = {f"count{index}": count for index, count in enumerate(counts)}
        widths = dict.fromkeys(self._counts, register_bits.bit_length())
        self._configurations: dict[str, tuple[Any, Parameter]] = {}
        self._unit_fields: list[str] = []
        shared: dict[object, str] = {}
        for unit, modulus in zip(units, moduli, strict=True):
            # Units that turn a modulus into the same configuration share it.
            likeness = modulus, len(unit.configuration), *map(unit.configure, _PROBES)
            name = shared.setdefault(likeness, f"configuration{len(shared)}")
            self._configurations[name], widths[name] = (unit, modulus), len(unit.configuration)
            self._unit_fields.append(name)
        self.layout = data.StructLayout(widths)
        self.operands = -(-self.layout.size // register_bits)

    def values(self, curve: Curve) -> list[int]:
        """The operands that load the settings for ``curve``."""
        bits = self._register_bits
        fields: dict[int | str, int] = {name: count.of(curve, bits) for name, count in self._counts.items()}
        for name, (unit, modulus) in self._configurations.items():
            fields[name] = unit.configure(modulus.of(curve, bits))
        packed = self.layout.const(fields).as_bits() << self.operands * bits - self.layout.size
        return [packed >> index * bits & (1 << bits) - 1 for index in range(self.operands)]

    def connect(self, m: Module, loaded: Any, units: Sequence[Any]) -> dict[Parameter, Signal]:
        """Configure ``units`` from the register, and give the loop counts in it."""
        for unit, name in zip(units, self._unit_fields, strict=True):
            m.d.comb += unit.configuration.eq(loaded[name])
        counts: dict[Parameter, Signal] = {}
        for name, count in self._counts.items():
            counts[count] = Signal(len(loaded[name]), name=name, attrs=PUBLIC)
            m.d.comb += counts[count].eq(loaded[name])
        return counts
