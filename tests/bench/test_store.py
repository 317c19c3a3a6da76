import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from amaranth_ecc.bench import schema
from amaranth_ecc.bench.listing import user_records
from amaranth_ecc.bench.store import Query, Store
from amaranth_ecc.errors import DesignError


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("AMARANTH_ECC_HOME", str(tmp_path))
    return Store()


def test_the_migrations_build_the_schema_that_the_code_expects(store):
    ours = {"include_name": lambda name, kind, _: kind != "table" or name in schema.metadata.tables}
    with store.reading() as connection:
        context = MigrationContext.configure(connection, opts=ours)
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_new_measurement_supersedes_the_old_one_and_history_keeps_both(store, make_record):
    old, new, other = make_record(luts=900), make_record(), make_record(device="ecp5-25f")
    store.add(old, new, other)
    assert user_records() == [new, other]
    assert store.history(Query(device="ecp5-85f", current=None)) == [new, old]
    store.add(old)
    assert user_records() == [old, other]
    assert user_records(history=True) == [old, new, other]
    assert (store.get(new.id), store.get("none")) == (new, None)


def test_pages_put_the_best_first_and_failures_last(store, make_record):
    failed = make_record(design="failed", status="does_not_fit", luts=1, seed_fmax_mhz=[])
    slow, fast = make_record(design="slow"), make_record(design="fast", luts=1500, seed_fmax_mhz=[200.0])
    store.add(failed, slow, fast, make_record(design="bare", as_published=True, cycles=1))
    ranked = Query(category="ranked")
    assert store.page(ranked) == store.page(ranked, sort="fmax_mhz") == [fast, slow, failed]
    assert store.page(ranked, sort="luts") == store.page(ranked, reverse=True) == [slow, fast, failed]
    assert store.page(ranked, offset=1, limit=1) == [slow]
    assert [store.rank(record) for record in (fast, slow, failed)] == [(1, 2), (2, 2), None]


def test_the_mirror_of_the_shipped_records_follows_them_and_spares_the_users(store, make_record):
    mine, first, second = make_record(), make_record(origin="shipped"), make_record(origin="shipped", luts=5)
    store.add(mine)
    store.mirror_shipped([first])
    store.mirror_shipped([second])
    assert store.history(Query(current=None)) == [second, mine]
    assert user_records() == [mine]


def test_commands_at_once_on_a_new_store_lose_nothing(tmp_path, make_record, monkeypatch):
    monkeypatch.setenv("AMARANTH_ECC_HOME", str(tmp_path))
    script = """if True:
        import sys
        from amaranth_ecc.bench.store import Record, Store
        store, record = Store(), Record.model_validate_json(sys.argv[2])
        for i in range(20):
            store.add(record.model_copy(update={"design": f"{sys.argv[1]}{i}"}))"""
    json = make_record().model_dump_json()
    writers = [subprocess.Popen([sys.executable, "-c", script, name, json]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len({record.design for record in user_records()}) == 60


def test_a_full_disk_is_one_line_and_loses_nothing_stored(store, make_record):
    kept = make_record()
    store.add(kept)
    store.engine.dispose()
    sa.event.listen(
        store.engine, "connect", lambda database, _: database.execute("PRAGMA max_page_count = 1")
    )
    with pytest.raises(DesignError, match="disk is full"):
        store.add(make_record(logs={"long": "x" * 100_000}))
    assert user_records(history=True) == user_records() == [kept]


def test_a_store_from_the_future_is_refused_untouched(store):
    with closing(sqlite3.connect(store.path)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(DesignError, match="newer amaranth-ecc"):
        Store()
