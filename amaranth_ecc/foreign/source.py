"""From the text of a design to one flat module of Yosys's word-level cells."""

import json
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.toolchain.cache import cached_value, digest
from amaranth_ecc.toolchain.netlist import primitive_models
from amaranth_ecc.toolchain.yosys import ToolError, run_yosys, tool_version

Language = Literal["v", "sv", "il"]
FlatModule = Mapping[str, Any]  # As Yosys's `write_json` gives it, and its "name".
MODULE_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,199}"

# For a stranger's design only.
READING_SECONDS = 60
READING_MEMORY_BYTES = 2 << 30
MOST_CELLS = 50_000
MOST_JSON_BYTES = 64 << 20


@dataclass(frozen=True)
class Source:
    """Verilog (``v``), SystemVerilog (``sv``) or RTLIL (``il``). With no ``top``, Yosys finds it."""

    content: bytes = field(repr=False)
    language: Language
    top: str | None = None
    untrusted: bool = False

    def flattened(self, parameters: Mapping[str, int] | None = None) -> FlatModule:
        """The top module, with these values for its parameters."""
        if parameters and not self.top:  # Yosys sets them only on a top that it is given by name.
            return replace(self, top=self.flattened()["name"]).flattened(parameters)
        script = self._script(parameters or {})
        texts = (self.content, *primitive_models().values())
        key = digest(tool_version("yosys", pinned=True), Path(__file__).read_bytes(), script, *texts)
        return json.loads(cached_value("foreign", key, lambda: self._read(script)))

    def _script(self, parameters: Mapping[str, int]) -> str:
        if self.top and not re.fullmatch(MODULE_NAME, self.top):
            raise UsageError(f"{self.top[:60]!r} cannot be the name of a top module")
        reader = {"v": "read_verilog", "sv": "read_verilog -sv", "il": "read_rtlil"}[self.language]
        values = [f"-chparam {name} {max(32, n.bit_length())}'h{n:x}" for name, n in parameters.items()]
        steps = [
            f"{reader} design.{self.language}",
            # The top is chosen before our primitives are read, and never is one of them.
            f"hierarchy {f'-top {self.top}' if self.top else '-auto-top'} {' '.join(values)}",
            "read_verilog -sv -lib -nooverwrite primitives.v",
            "hierarchy -check",
            "proc -norom",
            "setattr -unset keep_hierarchy; setattr -mod -unset keep_hierarchy; setattr -unset keep",
            "flatten -noscopeinfo",
            "delete t:$print t:$check t:$assert t:$assume t:$cover t:$specify2 t:$specify3 t:$specrule",
            "opt_expr -keepdc; opt_clean",
            *([f"select -assert-max {MOST_CELLS} t:*"] if self.untrusted else []),
            # A tree of multiplexers is defined for all selects, so simulation and synthesis cannot differ.
            "memory_collect; memory_nordff; dffunmap; pmuxtree; opt_clean",
            "check -assert",
            "write_json design.json",
        ]
        return "\n".join(steps)

    def _read(self, script: str) -> str:
        limits = {"seconds": READING_SECONDS, "memory_bytes": READING_MEMORY_BYTES} if self.untrusted else {}
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            text = self.content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
            (folder / f"design.{self.language}").write_bytes(text.encode())
            (folder / "primitives.v").write_text("\n".join(primitive_models().values()), encoding="utf-8")
            try:
                run_yosys(script, folder, pinned=True, **limits)
            except ToolError as error:
                raise DesignError(_plainly(error)) from None
            result = folder / "design.json"
            if self.untrusted and result.stat().st_size > MOST_JSON_BYTES:
                raise DesignError(f"The netlist is larger than the limit of {MOST_JSON_BYTES >> 20} MiB")
            modules = json.loads(result.read_bytes().decode(errors="replace"))["modules"]
        tops = [{**module, "name": name} for name, module in modules.items() if "top" in module["attributes"]]
        if not tops:
            raise DesignError("The file has no module with anything in it")
        return json.dumps(tops[0])


def _plainly(error: ToolError) -> str:
    """Yosys's complaint, in terms of the design."""
    if "selection contains" in error.output and "t:*" in error.output:
        return f"The netlist has more cells than the limit of {MOST_CELLS:,}"
    if "logic loop" in error.output:
        wires = re.findall(r"^ +wire \\(\S+)", error.output, re.M)
        return "The design has a combinational loop" + (f", through {wires[0][:100]}" if wires else "")
    if missing := re.search(r"Module `\\(\S+)' referenced in", error.output):
        ours = " and ".join(primitive_models())
        return f"{missing[1][:100]} is not in the file, and the only primitives allowed are {ours}"
    problem = re.search(r"Warning: (.*(?:conflicting drivers|no driver).*)", error.output)
    return f"The netlist is not sound: {problem[1][:300]}" if problem else str(error)
