"""The pages in Chromium: live, and as a static copy on disk."""

import re
from html import unescape
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest
from amaranth_ecc.bench_server.site import write_site
from playwright.sync_api import expect

from amaranth_ecc.bench.store import Store
from amaranth_ecc.errors import UsageError

from .support import HOSTILE, record, wait_for_charts

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def site(store, tmp_path_factory):
    return write_site(tmp_path_factory.mktemp("site"), store)


@pytest.fixture(params=["live", "static"])
def home(request):
    if request.param == "live":
        return request.getfixturevalue("address")
    return request.getfixturevalue("site").as_uri()


def without_charts(page):
    """Plotly takes seconds to start, and most tests do not need it."""
    page.route(
        re.compile(r"(plotly\.min|charts)\.js"),
        lambda route: route.fulfill(body="", content_type="text/javascript"),
    )


def ranking(page):
    return page.locator("#ranked tbody .design")


def test_the_charts_are_drawn_and_download_as_svg(page, address, records):
    page.on("dialog", lambda dialog: pytest.fail("A design's name ran as a script"))
    page.goto(address)
    wait_for_charts(page)
    assert page.locator("figure").count() == 7
    expect(page.locator("#chart-slices .bars .point")).to_have_count(5)
    assert page.locator("figure img").count() == 0
    with page.expect_download() as download:
        page.get_by_role("button", name="Download as SVG: Slices").click()
    assert download.value.suggested_filename == "chart-slices.svg"
    assert "25,000" in "".join(ElementTree.parse(download.value.path()).getroot().itertext())

    page.locator("#chart-slices .bars .point").last.click(force=True)
    page.wait_for_url(f"**/results/{records['fast'].id}")


def test_sorting_and_comparing_work_by_keyboard_and_live_in_the_url(page, home):
    without_charts(page)
    page.goto(home)
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()

    by_luts = ["tiny", "compact", "javeed2023", HOSTILE, "fast"]
    for order in (by_luts, by_luts[::-1]):
        page.locator("#ranked").get_by_role("link", name="LUTs").press("Enter")
        expect(ranking(page)).to_have_text(order)
        page.reload()
        expect(ranking(page)).to_have_text(order)
    expect(page.locator("#ranked .rank")).to_have_text(list("54321"))

    for design in ("compact", "javeed2023"):
        page.get_by_role("checkbox", name=f"Compare {design}", exact=True).press("Space")
    page.get_by_role("button", name="Compare ticked").first.press("Enter")
    expect(page.locator("thead .design")).to_have_text(["javeed2023", "compact"])
    expect(page.locator("tr[data-metric=luts] .under")).to_have_text("0.667×, better")
    expect(page.locator("tr[data-metric=fmax_mhz] .under")).to_have_text("0.971×, within seed noise")
    expect(page.locator("#unlike")).to_be_hidden()


def test_the_chooser_works_by_keyboard(page, home):
    without_charts(page)
    page.goto(home)
    page.get_by_role("link", name="Choose").press("Enter")
    page.wait_for_url(lambda url: "choose" in url)  # Until it has loaded: Escape needs the page's script.
    menu = page.locator("summary", has_text="Board")
    menu.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Escape")
    expect(menu).to_be_focused()
    expect(page.get_by_role("link", name="icebreaker")).to_be_hidden()
    menu.press("Enter")
    page.get_by_role("link", name="icebreaker").press("Enter")
    expect(page.locator("#pick-area_time pre")).to_contain_text(
        "build tiny --curve secp256r1 --board icebreaker"
    )


def test_the_theme_follows_the_system_until_it_is_chosen(page, address):
    def is_dark():
        return (
            int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 128
        )

    page.goto(f"{address}/metrics")
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_role("button", name="Light / dark").click()
    page.reload()
    assert not is_dark()


def test_every_page_fits_a_phone(page, address, records):
    page.set_viewport_size({"width": 360, "height": 740})
    pair = f"id={records['hostile'].id}&id={records['bare'].id}"
    paths = [
        "",
        "results",
        f"results/{records['wrong'].id}",
        f"results/{records['compact'].id}",
        f"compare?{pair}",
    ]
    for path in [*paths, "choose", "papers", "papers/li2021", "metrics", "submit", "api", "nowhere"]:
        page.goto(f"{address}/{path}")
        wait_for_charts(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        assert page.locator("h1").count() == 1, path


def test_a_static_copy_is_whole(page, site, records):
    names = {path.name for path in site.parent.iterdir()}
    assert {f"results-{record.id}.html" for record in records.values()} <= names
    for path in site.parent.glob("*.html"):
        for target in re.findall(r'<\w+ [^<>]*\b(?:href|src|action)="([^"]*)"', path.read_text("utf-8")):
            url = urlsplit(unescape(target))
            assert url.netloc == "doi.org" or url.path in {"", *names}, (path.name, target)
    page.goto(site.as_uri())
    wait_for_charts(page)
    expect(page.locator("#chart-pi .bars .point")).to_have_count(5)


def test_a_static_copy_replaces_its_own_files_and_no_others(tmp_path):
    store, folder = Store(tmp_path / "results.sqlite"), tmp_path / "site"
    gone = record("compact", origin="shipped")
    store.mirror_shipped([gone])
    write_site(folder, store)
    assert (folder / f"results-{gone.id}.html").exists()
    (folder / "CNAME").write_text("mine")
    store.mirror_shipped([])
    write_site(folder, store)
    assert not (folder / f"results-{gone.id}.html").exists()
    assert (folder / "CNAME").read_text() == "mine"

    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(UsageError, match="not from an earlier copy"):
        write_site(tmp_path, store)
    assert (tmp_path / "index.html").read_text() == "mine"
