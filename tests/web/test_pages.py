import csv
import html
import io
import json
import re
import shlex
from pathlib import Path

import httpx
import pytest
from amaranth_ecc.bench_server import comparison, leaderboards, looks
from amaranth_ecc.bench_server.app import create_app
from amaranth_ecc.bench_server.chooser import board_devices, choose
from hypothesis import given
from hypothesis import strategies as st

from amaranth_ecc.bench.metrics import METRICS
from amaranth_ecc.bench.published import papers
from amaranth_ecc.bench.store import Query, Store
from amaranth_ecc.catalog import DESIGNS, resolve
from amaranth_ecc.toolchain.devices import DEVICES

from .support import HOSTILE, random_records, record, serving


def section(text, name):
    return re.search(rf'<section[^>]* id="{name}">(.*?)</section>', text, re.S)[1]


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def rows(markup):
    return re.findall(r'<tr id="([0-9a-f]{16})">', markup)


def charts(text):
    found = re.findall(r'id="chart-([\w-]+)".*?<script type="application/json">(.*?)</script>', text, re.S)
    return {name: json.loads(figure) for name, figure in found}


def ids(records, *names):
    return [records[name].id for name in names]


def test_only_like_is_ranked_with_like(client, records):
    text = client.get("/").text
    assert rows(section(text, "ranked")) == ids(records, "compact", "fast", "tiny", "javeed", "hostile")
    assert rows(section(text, "as-published")) == ids(records, "bare")
    assert rows(section(text, "failed")) == ids(records, "wrong")
    assert f"A wrong result {HOSTILE}" in words(section(text, "failed"))
    assert "IPECC" in section(text, "peers")
    assert "Virtex-7" in section(text, "published")

    synthesized = section(client.get("/leaderboard?kind=processor&device=xc7").text, "ranked")
    assert rows(synthesized) == ids(records, "xc7")
    assert "Synthesis only" in synthesized
    assert "rank" not in re.findall(r'class="slim (\w+)"', synthesized)


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_every_metric_ranks_best_first_and_is_explained(client, records, metric):
    by_id = {r.id: r for r in records.values()}
    for reverse in (False, True):
        ranked = section(client.get("/", params={"sort": metric.name, "reverse": reverse}).text, "ranked")
        figures = [getattr(by_id[id], metric.name) for id in rows(ranked)]
        assert len(figures) == 5
        assert figures == sorted(figures, reverse=(metric.better == "higher") != reverse)
    assert f"{metric.better} is better{metric.definition}" in words(ranked)


def test_names_work_as_people_type_them(client, records):
    text = client.get("/leaderboard", params={"kind": "processor", "curve": "p384", "device": "85F"}).text
    assert rows(section(text, "ranked")) == ids(records, "p384")


@pytest.mark.parametrize(
    ("url", "status", "message"),
    [
        ("/leaderboard?kind=processor&curve=P-265", 422, "did you mean 'P-256'"),
        ("/leaderboard?curve=P-265", 422, "did you mean 'P-256'"),
        ("/leaderboard?sort=lut", 422, "did you mean 'luts'"),
        ("/leaderboard?page=0", 422, "page:"),
        ("/?download=ranked.xls", 422, "Unknown download"),
        ("/results/0000", 404, "no result '0000'"),
        ("/choose?board=icebraker", 422, "did you mean 'icebreaker'"),
        ("/papers/li2020", 422, "did you mean 'li2021'"),
        ("/nowhere", 404, "Not Found"),
    ],
)
def test_a_bad_address_is_explained(client, url, status, message):
    response = client.get(url)
    assert response.status_code == status
    assert message in words(response.text)


def test_the_charts_show_the_ranked_figures(client, records):
    figures = charts(client.get("/").text)
    assert set(figures) == {"slices", "fmax_mhz", "pi", "adp", "area-time", "growth", "seeds"}
    assert figures["slices"]["data"][0]["x"] == [250, 1000, 1500, 2000, 25_000]
    assert figures["fmax_mhz"]["data"][0]["x"] == [103, 100, 100, 100, 50]
    front = figures["area-time"]["data"][0]
    assert (front["x"], front["y"]) == ([500, 2000, 50_000], [12, 2, 0.1])
    (growth,) = figures["growth"]["data"]
    assert (growth["x"], growth["y"]) == ([256, 384], [4000, 12_000])
    assert figures["seeds"]["data"][0]["x"] == pytest.approx([-4, 0, 4])
    assert {figures[name]["layout"]["xaxis"]["type"] for name in set(figures) - {"seeds"}} == {"log"}

    link = f"/results/{records['compact'].id}"
    traces = [trace for figure in figures.values() for trace in figure["data"] if "customdata" in trace]
    points = [point for t in traces for point in zip(t["customdata"], t["marker"]["color"], strict=True)]
    (colour,) = {colour for target, colour in points if target == link}
    assert f"--colour: {colour}" in section(client.get(link).text, "history")


@pytest.mark.parametrize("first_of_kind", ["normal", "gf2-interleaved", "javeed2023"])
def test_neighbours_in_the_catalogue_differ_in_colour(first_of_kind):
    names = list(DESIGNS)[list(DESIGNS).index(first_of_kind) :][:11]
    assert len({looks.colour(name) for name in names}) == len(names)


def test_a_large_leaderboard_is_paged_and_its_front_is_whole(tmp_path):
    made = list(random_records(450, ["secp256r1"], ["ecp5-85f"], ["processor"]))
    store = Store(tmp_path / "results.sqlite")
    store.add(*made)
    good = sorted((r for r in made if r.status == "ok"), key=lambda r: r.area_time)
    unbeaten = {r.id for r in good if not any(o.area <= r.area and o.time_us < r.time_us for o in good)}
    assert {row.id for row in leaderboards.front(store, Query(status="ok"))} == unbeaten
    with serving(create_app(store)) as address, httpx.Client(base_url=address, trust_env=False) as client:
        pages = [section(client.get("/", params={"page": page}).text, "ranked") for page in range(1, 6)]
        assert [id for page in pages for id in rows(page)] == [r.id for r in good]
        assert re.findall(r'rank">(\d+)', pages[1])[0] == "101"
        assert len(client.get("/?download=ranked.json").json()) == len(good)


def test_an_empty_store_says_what_to_run(tmp_path):
    with serving(create_app(Store(tmp_path / "results.sqlite"))) as address:
        for path in ("/", "/choose"):
            text = words(httpx.get(address + path, trust_env=False).text)
            assert "amaranth-ecc bench --curve secp256r1 --device ecp5-85f" in text


def test_a_result_has_its_evidence_history_and_commands(client, records):
    text = client.get(f"/results/{records['compact'].id}").text
    for expected in ("Number 1 of 5", "radix4", "400 edge cases", "synth_ecp5 -nowidelut", "Number of cells"):
        assert expected in words(text)
    assert "added9.50 ns" in words(section(text, "critical-path"))
    commands = words(section(text, "reproduce"))
    assert "amaranth-ecc bench compact --curve secp256r1 --device ecp5-85f --seeds 3" in commands
    assert "amaranth-ecc build compact --curve secp256r1 --board ulx3s-85f" in commands
    assert rows(section(text, "history")) == ids(records, "compact", "old")
    assert set(rows(section(text, "elsewhere"))) == set(ids(records, "xc7", "p384"))

    multiplier = words(client.get(f"/results/{records['multiplier'].id}").text)
    core = resolve(re.search(r"amaranth-ecc build (\S+)", multiplier)[1])
    assert core.name == "compact:modulus=loadable,multiplier.radix=4"

    superseded = words(client.get(f"/results/{records['old'].id}").text)
    assert "superseded" in superseded
    assert "by area × time" not in superseded


def test_a_users_text_stays_text(client, records):
    result = f"/results/{records['hostile'].id}"
    for url in ("/", "/results", result, f"/results/{records['wrong'].id}", f"/compare?id={result[-16:]}"):
        text = client.get(url).text
        assert "<img src=x" not in text
        assert HOSTILE in words(text)
    assert "<img" not in json.dumps(charts(client.get("/").text))
    assert HOSTILE in shlex.split(words(re.search("<pre>(.*?)\n", client.get(result).text)[1]))
    assert f"'{HOSTILE}" in [
        row[0] for row in csv.reader(io.StringIO(client.get("/?download=ranked.csv").text))
    ]
    assert r"\&\_\$" in client.get("/?download=ranked.tex").text


def test_downloads_hold_the_table_in_its_order(client):
    table = client.get("/?sort=luts&download=ranked.json").json()
    assert [row["luts"] for row in table] == [500, 2000, 3000, 4000, 50_000]
    response = client.get("/?sort=luts&download=ranked.csv")
    assert response.headers["content-disposition"] == 'attachment; filename="ranked.csv"'
    assert [float(row["time_us"]) for row in csv.DictReader(io.StringIO(response.text))] == [12, 2, 3, 6, 0.1]
    assert all("Published in" in row["notes"] for row in client.get("/?download=published.json").json())


def test_a_comparison_gives_ratios_and_owns_up_to_noise(client, records):
    chosen = {"id": ids(records, "compact", "javeed", "hostile")}
    metrics = client.get("/api/compare", params=chosen).json()["metrics"]
    assert [entry["ratio"] for entry in metrics["luts"]] == [1, 1.5, 2]
    assert [(entry["ratio"], entry["within_noise"]) for entry in metrics["fmax_mhz"]] == [
        (1, False),
        (1.03, True),
        (0.5, False),
    ]
    text = words(client.get("/compare", params=chosen).text)
    assert "103 1.03×, within seed noise 50 0.500×, worse" in text
    assert "differ in ," in text  # The hidden warning, with nothing to warn of.
    assert "differ in curve," in words(
        client.get("/compare", params={"id": ids(records, "compact", "p384")}).text
    )


@given(st.lists(st.floats(1, 500), min_size=1, max_size=5), st.integers(2, 80_000))
def test_every_figure_lies_in_its_range_over_seeds(seeds, luts):
    for figure in comparison.figures(record("compact", seeds=seeds, luts=luts)).values():
        assert figure.low <= figure.value <= figure.high


def test_the_chooser_offers_only_what_fits(store):
    def picks(board):
        return {
            goal: r.design for goal, r in choose(store, board_devices()[board], "secp256r1").picks.items()
        }

    assert picks("ulx3s-85f") == {
        "area_time": "compact",
        "time_us": "fast",
        "area": "tiny",
        "throughput": "fast",
    }
    assert picks("ulx3s-25f")["time_us"] == "compact"
    assert set(picks("icebreaker").values()) == {"tiny"}
    assert picks("hx8k-evn") == {}
    assert [r.design for r in choose(store, DEVICES["ice40-up5k"], "secp256r1").too_large] == ["fast"]


def test_each_paper_has_its_table_beside_ours(client):
    for paper in papers().values():
        text = words(client.get(f"/papers/{paper.name}").text)
        assert paper.title in text
        assert all(caveat in text for figure in paper.figures for caveat in figure.caveats)
    assert "137,893 cycles against 137,893: +0.0%" in words(client.get("/papers/javeed2023").text)


def test_the_api_is_paged_and_filtered(client, records):
    query = {"kind": "processor", "curve": "P-256", "device": "ecp5-85f", "category": "ranked", "limit": 2}
    pages = [client.get("/api/results", params={**query, "offset": offset}).json() for offset in (0, 2, 4, 6)]
    assert {page["total"] for page in pages} == {6}
    listed = [item["id"] for page in pages for item in page["items"]]
    assert listed == ids(records, "compact", "fast", "tiny", "javeed", "hostile", "wrong")
    assert client.get("/api/results", params={"history": True}).json()["total"] == len(records)
    assert client.get(f"/api/results/{records['fast'].id}").json()["time_us"] == 0.1


def test_the_manual_names_every_call_and_only_pages_that_exist(client, records):
    manual = (Path(__file__).parents[2] / "docs" / "dashboard.md").read_text("utf-8")
    assert [
        path for path in client.get("/api/openapi.json").json()["paths"] if f"{path}`" not in manual
    ] == []
    examples = re.findall(r"^\| `(/[^`]+)`", manual, re.M) + re.findall(r"curl 'http://[^/]+(.*)'", manual)
    assert len(examples) == 8
    for example in examples:
        assert client.get(example.replace("ID", records["compact"].id)).status_code == 200, example
