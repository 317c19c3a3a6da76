from datetime import UTC, datetime

import httpx
import pytest
from amaranth_ecc.bench_server.app import create_app

from amaranth_ecc.bench.store import Store

from .support import CHROMIUM, HOSTILE, TOKEN, chromium, record, serving


@pytest.fixture(scope="session")
def records():
    """On the P-256 leaderboard, area × time is 4,000 for compact, 5,000, 6,000, 9,000 and 24,000."""
    return {
        "old": record("compact", luts=9000, measured_at=datetime(2025, 1, 1, tzinfo=UTC)),
        "compact": record("compact", luts=2000, cycles=200, seeds=[96, 100, 104]),
        "fast": record("fast", luts=50_000, cycles=10, seeds=[99, 100, 101]),
        "tiny": record("tiny", luts=500, cycles=1200, seeds=[98, 100, 102]),
        "javeed": record("javeed2023", luts=3000, cycles=309, seeds=[101, 103, 106]),
        "hostile": record(HOSTILE, luts=4000, cycles=300, seeds=[50], origin="submitted"),
        "bare": record("javeed2023:as_published=true", luts=10, cycles=137_893, as_published=True),
        "wrong": record("broken", status="wrong", reason=f"A wrong result {HOSTILE}", seeds=[]),
        "xc7": record("compact", device="xc7", synthesis_only=True, seeds=[]),
        "p384": record("compact", curve="secp384r1", luts=3000, cycles=400),
        "up5k": record("tiny", device="ice40-up5k", seeds=[40]),
        "too large": record(
            "fast", device="ice40-up5k", status="does_not_fit", reason="Needs more", seeds=[]
        ),
        "multiplier": record("montgomery-lut:headroom=4,modulus=loadable,radix=4", kind="multiplier"),
    }


@pytest.fixture(scope="session")
def store(records, tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("dashboard") / "results.sqlite")
    store.add(*records.values())
    return store


@pytest.fixture(scope="session")
def address(store):
    with serving(create_app(store, token=TOKEN)) as address:
        yield address


@pytest.fixture(scope="session")
def client(address):
    with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        yield client


# Not for the session: Playwright's event loop would be in the way of other tests in the same thread.
@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A tab that fails its test on any script error, and on any request to another host."""
    faults = []
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    context.set_default_timeout(120_000)
    page = context.new_page()
    local = ("http://127.0.0.1:", "file:", "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "console", lambda message: "Content Security Policy" in message.text and faults.append(message.text)
    )
    yield page
    context.close()
    assert faults == []
