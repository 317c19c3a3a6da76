import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from amaranth_ecc import benchmark
from amaranth_ecc.bench import pools
from amaranth_ecc.bench.listing import user_records
from amaranth_ecc.errors import DesignError


@pytest.fixture
def cluster(router, tmp_path):
    """A scheduler and two workers on loopback. Each worker has a home of its own, as on another machine."""

    def dask(*arguments, home):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        environment = {**os.environ, "AMARANTH_ECC_HOME": str(tmp_path / home), "TMPDIR": str(tmp_path)}
        process = stack.enter_context(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        note = tmp_path / "scheduler.json"
        scheduler = dask("scheduler", "--port", "0", "--scheduler-file", note, home="scheduler")
        while not (note.exists() and note.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.1)
        address = json.loads(note.read_text())["address"]
        workers = [dask("worker", address, "--nthreads", "1", "--no-nanny", home=name) for name in "ab"]
        yield address, scheduler, {worker.pid: worker for worker in workers}


def test_a_worker_killed_in_mid_job_loses_and_doubles_nothing(cluster, router):
    address, _, workers = cluster
    router.hang_once()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(benchmark, "addsub", "toy-16", ["up5k", "hx8k"], seeds=2, scheduler=address)
        tool = router.hanging()
        workers[tool.parent().ppid()].kill()
        records = running.result()
    assert [(record.status, len(record.seed_fmax_mhz)) for record in records] == [("ok", 2)] * 2
    assert sorted(record.id for record in user_records(history=True)) == sorted(r.id for r in records)
    assert len(router.seeds) >= 5  # The killed one ran again.
    (local,) = benchmark("addsub", "toy-16", "up5k", seeds=1)
    assert (local.luts, local.seed_fmax_mhz) == (records[0].luts, records[0].seed_fmax_mhz[:1])


@pytest.mark.slow
def test_a_lost_scheduler_is_one_line_and_no_record(cluster, router):
    address, scheduler, _ = cluster
    router.hang_once()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(benchmark, "addsub", "toy-16", "up5k", seeds=1, scheduler=address)
        router.hanging()
        scheduler.kill()
        with pytest.raises(DesignError, match="Lost the cluster"):
            running.result(timeout=120)
    assert user_records() == []


def test_an_address_with_no_scheduler_is_one_line(monkeypatch):
    monkeypatch.setattr(pools, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(DesignError, match="No Dask scheduler answers"):
            pools.open_pool(scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
