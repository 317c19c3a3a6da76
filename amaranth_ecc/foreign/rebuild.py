"""A checked module as Amaranth: one instance for each of its cells, with no text carried over."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from amaranth import Cat, ClockSignal, Const, Instance, Module, Mux, ResetSignal, Signal, Value

from amaranth_ecc.errors import DesignError
from amaranth_ecc.foreign.source import FlatModule
from amaranth_ecc.foreign.structure import Bit, Cell, setting

# What these leave undefined is zero in the others, for the simulator and for synthesis alike.
_DEFINED = {"$shiftx": "$shift", "$eqx": "$eq", "$nex": "$ne"}
_DIVISIONS = {"$div", "$mod", "$divfloor", "$modfloor"}
_MEMORY_HINTS = {"ram_style", "rom_style", "syn_ramstyle", "syn_romstyle", "no_rw_check"}


class Rebuilder:
    """Adds the module's cells to ``m``. ``inputs`` has a value for each of its input ports."""

    def __init__(self, m: Module, module: FlatModule, inputs: Mapping[str, Value]) -> None:
        self._nets: dict[Bit, tuple[Value, int]] = {}
        self._names: dict[Bit, str] = {}
        self._initial: dict[Bit, str] = {}
        cells: list[Cell] = list(module["cells"].values())
        for name, value in inputs.items():
            self._drive(module["ports"][name]["bits"], value)
        # Of a net's names, the last one here counts: the shortest of those nearest to the top.
        for name in sorted(module["netnames"], key=lambda name: (name.count("."), len(name)), reverse=True):
            net = module["netnames"][name]
            if not net["hide_name"]:
                self._names |= dict.fromkeys(net["bits"], re.sub(r"[^A-Za-z0-9_]", "_", name)[-60:])
            initial = zip(net["bits"], reversed(net["attributes"].get("init", "")), strict=False)
            self._initial |= {bit: level for bit, level in initial if level in "01"}
        self._start_as_after_reset(cells)

        outputs = [self._outputs(cell) for cell in cells]
        for number, (cell, driven) in enumerate(zip(cells, outputs, strict=True)):
            m.submodules[f"cell{number}"] = self._instance(number, cell, driven)

    def value(self, bits: Sequence[Bit]) -> Value:
        """What drives these nets, in as few slices as can be. An undefined bit is zero."""
        runs: list[tuple[Value, int, int]] = []
        for bit in bits:
            source, place = self._nets.get(bit) or (Const(bit == "1", 1), 0)
            if runs and runs[-1][0] is source and runs[-1][2] == place:
                runs[-1] = source, runs[-1][1], place + 1
            else:
                runs.append((source, place, place + 1))
        return Cat(source[start:end] for source, start, end in runs)

    def _drive(self, bits: Sequence[Bit], value: Value) -> None:
        self._nets |= {bit: (value, place) for place, bit in enumerate(bits) if isinstance(bit, int)}

    def _start_as_after_reset(self, cells: Sequence[Cell]) -> None:
        """Much Verilog gives no initial values and counts on a reset, which our cores do not wait for."""
        resets = [[bit] for bit, (source, _) in self._nets.items() if isinstance(source, ResetSignal)]
        muxes = (c["connections"] for c in cells if c["type"] == "$mux" and c["connections"]["S"] in resets)
        in_reset = {output: bit for mux in muxes for output, bit in zip(mux["Y"], mux["B"], strict=True)}
        for cell in cells:
            pins = cell["connections"]
            if cell["type"] == "$adff":
                levels = reversed(cell["parameters"]["ARST_VALUE"])
                self._initial = dict(zip(pins["Q"], levels, strict=False)) | self._initial
            elif cell["type"] == "$dff":
                for q, d in zip(pins["Q"], pins["D"], strict=True):
                    self._initial.setdefault(q, "1" if in_reset.get(d) == "1" else "0")

    def _outputs(self, cell: Cell) -> dict[str, Signal]:
        signals = {}
        for pin, bits in cell["connections"].items():
            if bits and cell["port_directions"].get(pin) == "output":
                initial = sum((self._initial.get(bit) == "1") << place for place, bit in enumerate(bits))
                attributes: Any = {"init": Const(initial, len(bits))} if pin == "Q" else {}
                signals[pin] = Signal(len(bits), name=self._names.get(bits[0], ""), attrs=attributes)
                self._drive(bits, signals[pin])
        return signals

    def _instance(self, number: int, cell: Cell, outputs: Mapping[str, Signal]) -> Instance:
        kind = _DEFINED.get(cell["type"], cell["type"])
        inputs = {pin: self.value(bits) for pin, bits in cell["connections"].items() if pin not in outputs}
        parameters = {name: _constant(text) for name, text in cell["parameters"].items() if name != "MEMID"}
        if kind == "$mem_v2":
            parameters["MEMID"] = f"\\memory{number}"
        if kind == "$adff":  # It differs from a synchronous reset only until the next edge.
            inputs["D"] = Mux(inputs.pop("ARST"), setting(cell, "ARST_VALUE"), inputs["D"])[
                : len(inputs["D"])
            ]
            kind, inputs["CLK"] = "$dff", ClockSignal()
            del parameters["ARST_VALUE"], parameters["ARST_POLARITY"]
        if kind in _DIVISIONS:  # By zero, they are undefined.
            inputs["B"] = Mux(inputs["B"].any(), inputs["B"], 1)[: len(inputs["B"])]
        hints = sorted(_MEMORY_HINTS & cell["attributes"].keys()) if kind == "$mem_v2" else []
        groups = {
            "a": {name: _constant(cell["attributes"][name]) for name in hints},
            "p": parameters,
            "i": inputs,
            "o": outputs,
        }
        arguments: Any = [
            (role, name, value) for role, group in groups.items() for name, value in group.items()
        ]
        if odd := [name for _, name, _ in arguments if not re.fullmatch(r"[A-Za-z0-9_]+", name)]:
            raise DesignError(f"A {kind} has no port or parameter {odd[0][:60]!r}")
        return Instance(kind, *arguments)


def _constant(text: str) -> Const | str:
    if re.fullmatch(r"[01xz]*", text):
        return Const(int("0" + text.replace("x", "0").replace("z", "0"), 2), len(text))
    if re.fullmatch(r"[A-Za-z0-9_]{1,40} ?", text):  # A space marks a string that looks like bits.
        return text.rstrip()
    raise DesignError(f"{text[:60]!r} is not a value that a parameter or attribute can have")
