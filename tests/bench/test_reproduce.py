import json
import shlex
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import pytest

from amaranth_ecc.bench.paper_tables import as_markdown, as_text
from amaranth_ecc.bench.published import find_paper, papers, peers
from amaranth_ecc.bench.reproduce import reproduce
from amaranth_ecc.catalog import resolve
from amaranth_ecc.cli.main import main
from amaranth_ecc.model.catalogue import CURVES

CHECKOUT = Path(__file__).parents[2]
FIGURES = [figure for paper in papers().values() for figure in paper.figures]


def comparison_of(design, paper, records):
    return next(each for each in reproduce(paper, records) if each.design == design)


def test_each_own_row_names_a_design_of_ours_as_a_record_would():
    own = [figure for figure in FIGURES if figure.ours]
    assert {figure.paper for figure in own} == set(papers())
    for figure in own:
        design, curve = resolve(figure.ours), CURVES[figure.curve]
        assert (design.name, design.kind, curve.field.bits) == (figure.ours, figure.kind, figure.bits)
        assert design.accepts(curve)


def test_a_row_whose_cycles_clock_and_time_disagree_has_a_caveat():
    complete = [figure for figure in FIGURES if figure.cycles and figure.fmax_mhz and figure.time_us]
    disagreeing = [f for f in complete if f.cycles / f.fmax_mhz != pytest.approx(f.time_us, rel=0.03)]
    assert len(disagreeing) < len(complete) / 10
    assert all(figure.caveats for figure in disagreeing)


def test_every_note_is_used_and_every_paper_has_its_page():
    entries = tomllib.loads((CHECKOUT / "results/published/papers.toml").read_text(encoding="utf-8"))
    for name, paper in papers().items():
        assert {note for f in paper.figures for note in f.caveats} == set(entries[name]["notes"].values())
        assert f"<!-- paper: {name} -->" in (CHECKOUT / f"docs/papers/{name}.md").read_text(encoding="utf-8")


def test_peers_are_scored_as_our_records_are():
    assert [float(f"{peer.cell_seconds:.2g}") for peer in peers()] == [310, 570, 660, 1600, 0.61, 2.1]


def test_cycles_are_compared_with_the_papers_whole_job_not_its_halved_figure(make_record):
    design = "li2021-6cc4cc:as_published=true"
    records = [make_record(design=design, curve="sect283r1", bits=283, cycles=1435)]
    (small,) = (each for each in reproduce("li2021", records) if each.measured)
    assert {figure.cycles for figure in small.published} == {573.5}
    assert small.verdict == "1,435 cycles against the paper's 1,148 (+25.0%)"


def test_a_figure_that_cannot_be_compared_gives_no_deviation(make_record):
    design = "abdulhadi2020:as_published=true"
    records = [make_record(design=design, curve="sect233k1", cycles=100_000)]
    assert comparison_of(design, "abdulhadi2020", records).cycle_deviation_percent is None


def test_the_latest_record_counts_and_a_submitted_one_never(make_record):
    records = [
        make_record(design="moore", cycles=year, origin=origin, measured_at=datetime(year, 1, 1, tzinfo=UTC))
        for year, origin in [(2002, "user"), (2003, "submitted"), (2001, "shipped")]
    ]
    assert comparison_of("moore", "hossain2019", records).cycles == 2002


def test_what_is_missing_comes_with_its_command(make_record):
    records = [make_record(design="moore")]
    command = shlex.split(comparison_of("moore", "hossain2019", records).missing)
    assert command == ["amaranth-ecc", "bench", "moore", "--curve", "secp256r1", "--device", "xc7"]
    records.append(make_record(design="moore", device="xc7"))
    assert comparison_of("moore", "hossain2019", records).missing is None


@pytest.mark.parametrize(
    ("paper", "design", "curve", "routed"),
    [
        ("hossain2017", "hossain2017:as_published=true", "sect233k1", "hossain2017:as_published=true"),
        (
            "li2021",
            "li2021-6cc4cc:as_published=true",
            "sect571r1",
            "li2021-6cc4cc:as_published=true,partner=toy-k5",
        ),
    ],
)
def test_a_design_that_does_not_fit_is_shown_on_the_largest_field_routed(
    make_record, paper, design, curve, routed
):
    too_large = {"status": "does_not_fit", "reason": "Too many LUTs", "seed_fmax_mhz": []}
    records = [
        make_record(design=design, curve=curve, bits=233, **too_large),
        make_record(design=routed, curve="toy-k83", bits=83, **too_large),
        make_record(design=routed, curve="toy-k23", bits=23),
        make_record(design=routed, curve="toy-k11", bits=11),
        make_record(design="gf2-fast", curve="toy-k41", bits=41),
    ]
    assert comparison_of(design, paper, records).smaller.curve == "toy-k23"
    assert "Too many LUTs" in as_markdown(paper, reproduce(paper, records))


@pytest.mark.parametrize("name", papers())
def test_no_row_is_printed_without_its_caveats(name):
    text = " ".join(as_text(name, reproduce(name, [])).split())
    paper = find_paper(name)
    for caveat in (*paper.caveats, *(caveat for figure in paper.figures for caveat in figure.caveats)):
        assert caveat in text


def test_the_command(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("AMARANTH_ECC_HOME", str(tmp_path))
    assert main(["reproduce", "Hossain 2019", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert {row["design"]: row["paper_cycles"] for row in rows}["booth4"] == 129
    assert main(["reproduce", "hossain2019"]) == 0
    assert "4,915" in capsys.readouterr().out
    assert main(["reproduce", "javed2023"]) == 2
    assert "did you mean 'javeed2023'" in capsys.readouterr().err
