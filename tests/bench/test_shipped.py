import json
from pathlib import Path

import pytest

from amaranth_ecc.bench import doc_figures, runner, shipped
from amaranth_ecc.bench.listing import shipped_records
from amaranth_ecc.catalog import DESIGNS
from amaranth_ecc.cli.main import main
from amaranth_ecc.errors import UsageError

CHECKOUT = Path(__file__).parents[2]
MANIFEST = '[[measure]]\ndesigns = ["addsub"]\ncurves = ["toy-16"]\ndevices = ["up5k", "xc7"]\n'


def test_regenerate_writes_what_is_missing_or_stale_and_then_the_docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    measured, readme = Path("results/measured"), Path("README.md")
    measured.parent.mkdir()
    Path("results/manifest.toml").write_text(MANIFEST)
    readme.write_text("It has <!-- figure: addsub ; device up5k ; metric luts --><!-- end --> LUTs.")

    assert main(["regenerate", "--device", "up5k", "--seeds", "1"]) == 0
    (first,) = shipped_records(measured)
    assert (first.origin, len(first.seed_fmax_mhz)) == ("shipped", 1)
    assert f"-->{first.luts}<!--" in readme.read_text()
    with monkeypatch.context() as patch:
        patch.setattr(runner, "measure", lambda *_, **__: first.model_copy(update={"status": "timeout"}))
        assert main(["regenerate", "--device", "up5k"]) == 1
    assert shipped_records(measured) == [first]
    assert main(["regenerate"]) == 0
    routed, counted = shipped_records(measured)
    assert len(routed.seed_fmax_mhz) == 3
    assert shipped.stale([routed, counted], jobs=1) == []

    path = measured / shipped.file_name("addsub", "toy-16", "xc7")
    path.write_text(counted.model_copy(update={"status": "timeout"}).model_dump_json())
    assert main(["regenerate"]) == 0
    assert [record.status for record in shipped_records(measured)] == ["ok", "ok"]

    path.write_text(json.dumps({**json.loads(path.read_text()), "netlist_hash": "old"}))
    (measured / "other.json").write_text(routed.model_copy(update={"design": "gone"}).model_dump_json())
    suspects = [*shipped_records(measured), routed.model_copy(update={"flow_hash": "old"})]
    assert [record.reason[:24] for record in shipped.stale(suspects, jobs=1)] == [
        "Stale: the netlist has c",
        "Stale: it cannot be buil",
        "Stale: the harness, the ",
    ]
    assert main(["regenerate", "--prune", "--seeds", "1"]) == 0
    kept, renewed = shipped_records(measured)
    assert (kept, renewed.netlist_hash) == (routed, counted.netlist_hash)


def test_every_shipped_record_is_right_and_in_the_manifest():
    assert shipped.unlisted(shipped.manifest_jobs(CHECKOUT / "results"), CHECKOUT / "results") == []
    assert [
        r.design for r in shipped_records() if r.origin != "shipped" or r.status in ("wrong", "error")
    ] == []


def test_the_shipped_records_are_complete():
    records = {(r.design, r.curve, r.device): r for r in shipped_records()}
    jobs = shipped.manifest_jobs(CHECKOUT / "results")
    assert [job.key for job in jobs if job.key not in records] == []
    routed = [r for r in records.values() if r.status == "ok" and not r.synthesis_only]
    assert [(r.design, r.curve) for r in routed if len(r.seed_fmax_mhz) < 3] == []
    assert set(DESIGNS) <= {r.design.partition(":")[0] for r in routed if r.device == "ecp5-85f"}


@pytest.mark.slow
def test_no_shipped_record_is_stale():
    assert [(record.design, record.curve, record.reason) for record in shipped.stale()] == []


def test_the_figures_in_the_docs_are_those_of_the_shipped_records():
    assert [path.name for path, _ in doc_figures.outdated(CHECKOUT)] == [], "amaranth-ecc regenerate --docs"


def test_markers_become_tables_figures_and_ratios(make_record):
    records = [
        make_record(design="m:radix=10", luts=3000, cycles=25),
        make_record(design="m:radix=2", seed_fmax_mhz=[50.0] * 3),
        make_record(design="m:radix=2", device="xc7", luts=7),
    ]
    markers = {
        "results: m:radix=* ; columns design curve luts pareto": (
            "\n\n| Design | Curve | LUTs | Pareto front | Notes |\n| --- | --- | --: | --- | --- |\n"
            "| `m:radix=2` | P-256 | 1,000 | yes |  |\n| `m:radix=10` | P-256 | 3,000 | yes | 1 seed |\n\n"
        ),
        "figure: m:* ; curve p256 ; metric time_us": "0.500",
        "figure: absent": "–",
        "ratio: m:radix=2 ; over m:radix=10 ; metric cycles": "10",
        "ratio: 14 ; over m:radix=2 ; device xc7 ; metric luts": "2",
    }
    for marker, text in markers.items():
        page = doc_figures.render(f"A <!-- {marker} -->old<!-- end -->.", records)
        assert page == f"A <!-- {marker} -->{text}<!-- end -->."
    example = "```\n<!-- figure: m --><!-- end -->\n```\n"
    assert doc_figures.render(example, records) == example


@pytest.mark.parametrize(
    "page",
    [
        "<!-- figure: a --> Text that must not be lost. <!-- figure: b --><!-- end -->",
        "<!-- figure: a --> Never filled.",
        "<!-- figure: a ; curves P-256 --><!-- end -->",
        "<!-- ratio: a --><!-- end -->",
    ],
)
def test_a_faulty_marker_is_refused(page):
    with pytest.raises(UsageError):
        doc_figures.render(page, [])
