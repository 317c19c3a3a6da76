"""Retakes the README's picture from the shipped records alone: ``python tests/web/screenshot.py``."""

import tempfile
from pathlib import Path

from amaranth_ecc.bench_server.app import create_app
from support import chromium, serving, wait_for_charts

from amaranth_ecc.bench.listing import shipped_records
from amaranth_ecc.bench.store import Store

PICTURE = Path(__file__).parents[2] / "docs" / "dashboard.png"
WIDTH = 1440

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder) / "results.sqlite")
        store.mirror_shipped(shipped_records() or exit("There are no shipped records yet"))
        with serving(create_app(store)) as address, chromium() as browser:
            page = browser.new_page(viewport={"width": WIDTH, "height": 900})
            page.goto(address)
            wait_for_charts(page)
            # A long ranking is cut, to leave room for the first row of charts.
            page.locator("#ranked [data-sortable] tbody tr:nth-child(n + 9)").evaluate_all(
                "rows => rows.forEach(row => row.remove())"
            )
            chart = page.locator("figure").first.bounding_box()
            clip = {"x": 0, "y": 0, "width": WIDTH, "height": chart["y"] + chart["height"] + 14}
            page.screenshot(path=PICTURE, full_page=True, clip=clip)
    print(PICTURE)
