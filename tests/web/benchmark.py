"""Times each page and API call on 50,000 made-up records: ``python tests/web/benchmark.py``.

The records lie either on sixty leaderboards or, which is the worst case, all on one.
"""

import tempfile
import time
from pathlib import Path
from statistics import median

import httpx
from amaranth_ecc.bench_server.app import create_app, warm_up
from support import random_records, serving

from amaranth_ecc.bench.store import Query, Store

RECORDS = 50_000
CURVES = ["secp256r1", "secp192r1", "secp224r1", "secp384r1", "secp521r1", "secp256k1"]
DEVICES = ["ecp5-85f", "ecp5-45f", "ecp5-25f", "ice40-up5k", "ice40-hx8k"]
LAYOUTS = {"spread": (CURVES, DEVICES), "all on one": (CURVES[:1], DEVICES[:1], ["processor"])}


def views(store):
    first, second = store.page(Query(), limit=2)
    pair = f"id={first.id}&id={second.id}"
    return [
        *("/", "/leaderboard?sort=fmax_mhz&page=8", "/leaderboard?sort=luts&reverse=true", "/results"),
        *("/results?design=radix=7&sort=pi", f"/results/{first.id}", f"/compare?{pair}", "/choose"),
        *("/choose?board=ulx3s-25f", "/papers/javeed2023", "/submit", "/api/results"),
        *("/api/results?sort=pi&offset=49000&limit=200", f"/api/results/{first.id}", "/api/leaderboards"),
    ]


def milliseconds(client, url):
    """Processor time, which other programs on the machine do not inflate."""
    start = time.process_time()
    client.get(url).raise_for_status()
    return 1000 * (time.process_time() - start)


if __name__ == "__main__":
    for layout, where in LAYOUTS.items():
        with tempfile.TemporaryDirectory() as folder:
            store = Store(Path(folder) / "results.sqlite")
            store.add(*random_records(RECORDS, *where))
            print(f"\n{RECORDS:,} records, {layout}: ms for the first call, and the median of five more")
            with serving(create_app(store)) as address, httpx.Client(base_url=address) as client:
                warm_up()
                for url in views(store):
                    first, *later = (milliseconds(client, url) for _ in range(6))
                    print(f"{first:6.0f} {median(later):6.0f}  {url}")
