"""The word-level netlist: the one text that both the simulator and synthesis are given.

A `Netlist` stands alone. It can be pickled and sent to another machine, and is simulated, checked and
measured there without the Python class, or the Verilog, that it came from.
"""

import hashlib
import logging
import re
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import amaranth
from amaranth.back import rtlil  # pyright: ignore[reportAttributeAccessIssue]

from amaranth_ecc import IMPORTED_AT  # pyright: ignore[reportAttributeAccessIssue]
from amaranth_ecc.catalog import Design, Kind, Value, resolve
from amaranth_ecc.errors import DesignError, UsageError
from amaranth_ecc.interfaces import Family
from amaranth_ecc.model.curves import Curve
from amaranth_ecc.model.parameters import load_curve
from amaranth_ecc.toolchain.cache import cached_value, digest
from amaranth_ecc.toolchain.facts import Facts, declared_by
from amaranth_ecc.toolchain.yosys import ToolError, run_yosys, tool_version

log = logging.getLogger(__name__)

TOP = "unit"  # The name of every netlist's top module.
# Yosys would turn a wide AND with a mask into bit-by-bit wiring, which takes minutes to compile.
FOLD_CONSTANTS = "opt_expr -keepdc t:$and r:Y_WIDTH>32 %i %n"
_PACKAGE = Path(__file__).parents[1]
_GATEWARE = ("model", "microcode", "field", "cores")
_GATEWARE_FILES = (
    "interfaces.py",
    "protocol.py",
    "catalog.py",
    "model/catalogue.json",
    "toolchain/facts.py",
    "toolchain/netlist.py",
)
# No possessive quantifier: before 3.11.5, as on Debian 12, Python gets those wrong.
_MODULE = re.compile(r"^module (\S+)(.*?\n)end$", re.M | re.S)
_INSTANCE = re.compile(r"(?<=\n  cell )(?:\\|\$paramod)\S+")
_WIRE = re.compile(r"\n  wire (?:width (\d+) )?")
_PORT = re.compile(r"^ *wire (?:width (\d+) )?.*?\b(input|output|inout) (\d+) (?:signed )?\\(\S+)$", re.M)


class Port(NamedTuple):
    direction: Literal["input", "output", "inout"]
    width: int


@dataclass(frozen=True)
class Circuit:
    """Checked RTLIL with no processes and no undefined bits, whose top module is `TOP`.

    It keeps its hierarchy. Vendor primitives are instances of modules that it does not define.
    """

    rtlil: str = field(repr=False)
    # A stranger's circuit is simulated in WebAssembly, and given to confined tools only.
    untrusted: bool = field(default=False, kw_only=True)

    @cached_property
    def hash(self) -> str:
        return hashlib.sha256(self.rtlil.encode()).hexdigest()

    @cached_property
    def ports(self) -> dict[str, Port]:
        """The top module's ports in order: ``clk``, ``rst``, ``i__payload``, ``i__valid`` and so on."""
        start = self.rtlil.index(f"module \\{TOP}\n")
        found = _PORT.findall(self.rtlil, start, self.rtlil.index("\nend\n", start))
        found.sort(key=lambda port: int(port[2]))
        return {name: Port(direction, int(width or 1)) for width, direction, _, name in found}

    @cached_property
    def cells(self) -> int:
        """The number of word-level cells, as if the hierarchy were flattened."""
        return self._total(lambda body: body.count("\n  cell $"))

    @cached_property
    def work(self) -> int:
        """The 32-bit words in all wires: roughly what one cycle costs to simulate."""
        return self._total(lambda body: sum(-(-int(width or 1) // 32) for width in _WIRE.findall(body)))

    def _total(self, measure: Callable[[str], int]) -> int:
        bodies = dict(_MODULE.findall(self.rtlil))

        @cache
        def within(name: str) -> int:
            parts = (within(part) for part in _INSTANCE.findall(bodies[name]) if part in bodies)
            return measure(bodies[name]) + sum(parts)

        return within(f"\\{TOP}")

    @cached_property
    def primitives(self) -> frozenset[str]:
        """The types of vendor primitive in use."""
        used = set(re.findall(r"^  cell \\(\S+) ", self.rtlil, re.M))
        return frozenset(used - set(re.findall(r"^module \\(\S+)$", self.rtlil, re.M)))


@dataclass(frozen=True)
class Netlist(Circuit):
    """A design's circuit on one curve, and all that it declares."""

    design: str
    curve: Curve
    family: Family
    facts: Facts
    parameters: dict[str, Value]

    @property
    def kind(self) -> Kind:
        return self.facts.kind


def netlist_of(design: str | Design, curve: str | Curve, family: Family = "ecp5") -> Netlist:
    """Elaborate a design. One of our own comes from the cache while the package's source is unchanged."""
    design = resolve(design)
    curve = load_curve(curve)
    design.require(curve)

    def build() -> Netlist:
        component = design.build(curve, family)  # First, so that a refusal is the only line.
        log.info("Elaborating %s for %s", design.name, curve.name)
        facts = declared_by(component, curve)
        return Netlist(
            elaborate(component).rtlil, design.name, curve, family, facts, design.parameters(component)
        )

    if not design.built_in:
        return _blaming(design, build)
    if not (source := source_digest()):
        return build()
    return cached_value("netlist", digest(source, design.name, curve, family), build)


def _blaming(design: Design, build: Callable[[], Netlist]) -> Netlist:
    """Report a fault in a user's class in one line, with the place in their code."""
    try:
        return build()
    except (UsageError, DesignError, OSError):
        raise
    except Exception as error:
        from traceback import extract_tb

        ours = (str(_PACKAGE), str(Path(amaranth.__file__).parent))
        theirs = [frame for frame in extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
        place = f" at {theirs[-1].filename}:{theirs[-1].lineno}" if theirs else ""
        raise DesignError(f"{design.base} raised {type(error).__name__}{place}: {error}") from error


@cache
def source_digest() -> str | None:
    """A hash of the code that makes gateware, or None if that changed while this program was running."""
    files = [path for folder in _GATEWARE for path in sorted((_PACKAGE / folder).rglob("*.py"))]
    files += [_PACKAGE / name for name in _GATEWARE_FILES]
    contents = [path.read_bytes() for path in files]
    if any(path.stat().st_mtime > IMPORTED_AT for path in files):
        return None
    return digest(Path(amaranth.__file__).stat().st_mtime_ns, tool_version("yosys", pinned=True), *contents)


def elaborate(component: Any) -> Circuit:
    """The circuit of any Amaranth component with one clock domain, ``sync``."""
    text = _merge_equal_modules(rtlil.convert(component, name=TOP, emit_src=False))
    text = text.replace("\n  cell \\$", "\n  cell $")  # Amaranth escapes instances of Yosys's own cells.
    key = digest(tool_version("yosys", pinned=True), Path(__file__).read_bytes(), text)
    # Amaranth has already looked for loops that cross modules.
    return cached_value("circuit", key, lambda: read_circuit({"amaranth.il": text}, TOP, whole=False))


def _merge_equal_modules(text: str) -> str:
    """Amaranth writes a module for each instance, parents first. The tools need each only once."""
    merged: dict[str, str] = {}
    names: dict[str, str] = {}
    for name, body in reversed(_MODULE.findall(text)):
        merged[name] = names.setdefault(_INSTANCE.sub(lambda part: merged.get(part[0], part[0]), body), name)
    return "".join(f"module {name}{body}end\n" for body, name in reversed(names.items()))


def primitive_models() -> Mapping[str, str]:
    """The Verilog model of each vendor primitive that a design may use."""
    from amaranth_ecc.field.primitives import MODELS

    return MODELS


def read_circuit(
    sources: Mapping[str, str],
    top: str,
    *,
    whole: bool = True,
    seconds: float | None = None,
    memory_bytes: int | None = None,
) -> Circuit:
    """Read Verilog (``.v``, ``.sv``) and RTLIL (``.il``) texts by file name, and check them.

    Yosys sees these texts and no other file. ``whole`` also checks across the borders of modules.
    """
    if not re.fullmatch(r"[A-Za-z_][\w$]*", top):
        raise UsageError(f"{top[:60]!r} cannot be the name of a top module")
    script = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for index, (name, text) in enumerate(sources.items()):
            plain = f"{index}-" + re.sub(r"[^A-Za-z0-9_.-]", "_", name)[-100:]
            (folder / plain).write_text(text, encoding="utf-8")
            script.append(f"read_rtlil {plain}" if name.endswith(".il") else f"read_verilog -sv {plain}")
        if any(re.search(r"MULT18X18D|SB_MAC16", text) for text in sources.values()):
            (folder / "primitives.v").write_text("\n".join(primitive_models().values()), encoding="utf-8")
            script.append("read_verilog -sv -lib primitives.v")
        script += [f"hierarchy -check -top {top}", *([f"rename {top} {TOP}"] if top != TOP else [])]
        script += ["proc -norom -noopt", FOLD_CONSTANTS, "setundef -zero -init", "opt_clean", "check -assert"]
        script += [
            "design -push-copy",
            "delete =A:blackbox",
            "write_rtlil -readable circuit.il",
            "design -pop",
        ]
        script += ["flatten", "check -assert"] if whole else []
        try:
            run_yosys("\n".join(script), folder, seconds=seconds, memory_bytes=memory_bytes, pinned=True)
        except ToolError as error:
            if "check -assert" in str(error) and (problem := re.search(r"Warning: (.*)", error.output)):
                raise ToolError(f"The netlist is not sound: {problem[1][:300]}", error.output) from None
            raise
        text = (folder / "circuit.il").read_text(encoding="utf-8", errors="replace")
    return Circuit(re.sub(r"\A#.*\n", "", text))
