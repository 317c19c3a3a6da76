"""The gate must catch faults planted in full-size netlists. ``--slow -s`` prints the tally of each design.

One simulator serves all the faults of a design: a saboteur follows each chosen cell, and the input ``fault``
says which of them acts, on which bit and how.
"""

import re
from collections import Counter
from dataclasses import replace
from random import Random
from typing import NamedTuple

import pytest

from amaranth_ecc.bench.gate.units import UnitGate
from amaranth_ecc.bench.gate.verdict import Wrong
from amaranth_ecc.sim.units import Unit
from amaranth_ecc.toolchain.netlist import netlist_of, primitive_models, read_circuit
from amaranth_ecc.toolchain.yosys import run_yosys

KINDS = ["stuck at 0", "stuck at 1", "dropped carry", "dropped 16-bit ripple", "dropped 32-bit ripple"]
RIPPLES = [0, 0, 0, 16, 32]
MOST_CELLS = 24
PROOF_CYCLES, PROOF_CONE = 5, 90  # How far back a proof looks: in time, and in cells and wires.
# The carry into a bit is the XOR of that bit of the sum and both terms. A dropped ripple loses it only when
# it has come through so many bits in a row: once in 2^16 or 2^32 sums of random numbers.
SABOTEUR = """
module saboteur{index} (input [31:0] fault, input {a_sign} [{a_bits}-1:0] A, input {b_sign} [{b_bits}-1:0] B,
                        input [{bits}-1:0] right, output [{bits}-1:0] Y);
  wire [2:0] kind = fault[2:0];
  wire [{bits}-1:0] a = A, b = B, bit_ = {bits}'d1 << fault[15:3];
  wire [{bits}-1:0] passed = bit_ - (bit_ >> (kind == 2 ? 0 : kind == 3 ? 16 : 32));
  wire [{bits}-1:0] lost = ((a ^ {invert}b) & passed) == passed ? (right ^ a ^ b) & bit_ : 0;
  assign Y = fault[31:16] != {index} ? right
           : kind == 0 ? right & ~bit_ : kind == 1 ? right | bit_ : right {undo} lost;
endmodule
"""
CELL = re.compile(r"^  cell \$(add|sub|xor|and|or|mux|dff) (\S+)\n((?:    .*\n)+)  end\n", re.M)

# An adder of a number and a shifted copy of it, as in a product with a constant.
OWN_SHIFT = r"cell \$add (?s:.*)connect \\A (?:\{ )?([\\$]\S+) .*\n +connect \\B (?:\{ )?\1 "


class Fault(NamedTuple):
    index: int
    cell: str
    bit: int
    kind: int

    @property
    def code(self):
        return self.index << 16 | self.bit << 3 | self.kind

    def __str__(self):
        return f"{KINDS[self.kind]} in bit {self.bit} of {self.cell}"


def flattened(netlist, folder):
    (folder / "in.il").write_text(netlist.rtlil)
    script = (
        "read_rtlil in.il\nflatten -noscopeinfo\nopt_merge\nwreduce\nopt_clean\nwrite_rtlil -readable out.il"
    )
    run_yosys(script, folder, pinned=True)
    return (folder / "out.il").read_text()


def sabotage(netlist, count, folder, only=""):
    """The netlist with saboteurs, and ``count`` faults for them: carries for the most part, if it has any."""
    text, rng = flattened(netlist, folder), Random(netlist.design)

    def width(cell):
        return int(re.search(r"parameter \\(?:Y_)?WIDTH (\d+)", cell[3])[1])

    cells = [cell for cell in CELL.finditer(text) if width(cell) > 8 and "{ }" not in cell[3]]
    cells = [cell for cell in cells if re.search(only, cell[0])]
    adders, others = (
        [cell for cell in cells if (cell[1] in ("add", "sub")) == wanted] for wanted in (True, False)
    )
    chosen = rng.sample(adders, min(len(adders), 2 * MOST_CELLS // 3))
    chosen += rng.sample(others, min(len(others), MOST_CELLS - len(chosen)))

    verilog, wires, sites = "", "  wire width 32 input 99 \\fault\n", [[] for _ in KINDS]
    for index, cell in enumerate(chosen, 1):
        facts = dict(re.findall(r"(?:parameter|connect) (?:signed )?\\(\w+) (.*)", cell[3]))
        adds, bits, port = cell in adders, width(cell), "Q" if cell[1] == "dff" else "Y"
        a, b = (facts[name] if adds else "1'0" for name in "AB")
        if port == "Q":  # A register's initial value stays with its output.
            port = "D"
            source, sink = facts["D"], f"\\planted{index}"
        else:
            source, sink = f"\\planted{index}", facts["Y"]
        verilog += SABOTEUR.format(
            index=index,
            bits=bits,
            invert="~" * (cell[1] == "sub"),
            undo="+" if cell[1] == "sub" else "-",
            **{f"{x}_bits": facts[f"{x.upper()}_WIDTH"] if adds else 1 for x in "ab"},
            **{f"{x}_sign": "signed" * (adds and facts[f"{x.upper()}_SIGNED"] == "1") for x in "ab"},
        )
        wires += f"  wire width {bits} \\planted{index}\n"
        ports = {"fault": "\\fault", "A": a, "B": b, "right": source, "Y": sink}
        saboteur = "".join(f"    connect \\{name} {signal}\n" for name, signal in ports.items())
        rewired = cell[0].replace(f"connect \\{port} {facts[port]}\n", f"connect \\{port} \\planted{index}\n")
        text = text.replace(cell[0], f"{rewired}  cell \\saboteur{index} \\s{index}\n{saboteur}  end\n")

        name = f"${cell[1]} {cell[2]}"
        boundaries = sorted({*range(16, bits, 16), bits - 2, bits - 1})  # Of words, and of the segment.
        for kind in range(len(KINDS) if adds else 2):
            places = (
                [bit for bit in boundaries if bit > RIPPLES[kind]] if kind > 1 else rng.sample(range(bits), 8)
            )
            sites[kind] += [Fault(index, name, bit, kind) for bit in places]

    circuit = read_circuit(
        {"unit.il": text.replace("module \\unit\n", "module \\unit\n" + wires), "s.v": verilog}, "unit"
    )
    sites = [rng.sample(faults, len(faults)) for faults in sites if faults]
    in_turn = [faults[i] for i in range(count) for faults in sites if i < len(faults)]
    return replace(netlist, rtlil=circuit.rtlil), in_turn[:count]


def caught(netlist, mutant, fault, seed=0, effort=1):
    unit = Unit(mutant)
    unit.set("fault", fault.code)
    try:
        UnitGate(netlist, seed, effort, unit).run()
    except Wrong:
        return True
    return False


def never_act(mutant, faults, folder):
    """The ``faults`` proved never to change their cell's output, from any state, unstalled."""
    (folder / "mutant.il").write_text(mutant.rtlil)
    (folder / "models.v").write_text("\n".join(primitive_models().values()))
    script = "read_rtlil mutant.il\nread_verilog -sv models.v\nhierarchy -top unit\nproc\nflatten\n"
    script += "opt_dff\nsetattr -unset init\n"  # Register bits that never change stay known.
    for fault in faults:
        right, planted = f"s{fault.index}.right", f"s{fault.index}.Y"
        script += (
            f"sat -seq {PROOF_CYCLES} -prove-skip {PROOF_CYCLES - 1} -ignore_unknown_cells"
            f" -set o__ready 1 -set fault {fault.code} -prove {right} {planted} w:{planted} %ci{PROOF_CONE}\n"
        )
    run_yosys(script, folder, pinned=True)
    outcomes = re.findall(r"SAT proof finished.*(SUCCESS|FAIL)!", (folder / "yosys.log").read_text())
    return [fault for fault, outcome in zip(faults, outcomes, strict=True) if outcome == "SUCCESS"]


def tally(design, curve, count, folder):
    """A dropped carry that passes the gate counts as missed, unless it is proved never to act.

    A stuck bit may act all the time and still not matter, so ten times as many fresh operands decide.
    """
    netlist = netlist_of(design, curve)
    mutant, faults = sabotage(netlist, count, folder)
    assert not caught(netlist, mutant, Fault(0, "", 0, 0), effort=0)
    survivors = [fault for fault in faults if not caught(netlist, mutant, fault)]
    control = next(fault for fault in faults if fault not in survivors)
    idle = never_act(mutant, [control, *survivors], folder)
    assert control not in idle
    outcomes = Counter(caught=len(faults) - len(survivors))
    for fault in survivors:
        outcome = "proved never to act" if fault in idle else "missed"
        if outcome == "missed" and "stuck" in KINDS[fault.kind]:
            outcome = "missed" if caught(netlist, mutant, fault, seed=1, effort=10) else "no effect seen"
        print(f"  {outcome}: {fault}")
        outcomes[outcome] += 1
    print(design, curve, dict(outcomes), flush=True)
    return outcomes


def test_a_sample_of_faults_is_caught(tmp_path):
    assert tally("montgomery", "P-256", 20, tmp_path)["caught"] == 20


def test_dropped_ripples_in_the_first_sums_of_a_fold_are_caught(tmp_path):
    netlist = netlist_of("montgomery-serial", "secp256k1")
    mutant, faults = sabotage(netlist, 100, tmp_path, only=OWN_SHIFT)
    ripples = [fault for fault in faults if (RIPPLES[fault.kind], fault.bit) == (16, 32)]
    assert [caught(netlist, mutant, fault) for fault in ripples] == [True] * 3


@pytest.mark.slow
def test_99_percent_of_the_faults_that_change_behaviour_are_caught(tmp_path):
    designs = [
        "montgomery-lut",
        "montgomery-dsp",
        "montgomery-serial",
        "booth4",
        "interleaved-booth4",
        "montgomery",
    ]
    rows = [
        *((design, "P-256") for design in designs),
        ("montgomery-lut", "brainpoolP256r1"),
        ("gf2-karatsuba", "B-163"),
    ]
    total = sum((tally(design, curve, 40, tmp_path) for design, curve in rows), Counter())
    print("In all", dict(total))
    assert total["caught"] >= 200
    assert total["caught"] >= 0.99 * (total["caught"] + total["missed"])
