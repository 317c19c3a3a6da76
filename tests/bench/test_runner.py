"""``bench`` and ``results`` as a user calls them, on a small adder."""

import csv
import errno
import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from amaranth_ecc import benchmark, list_results
from amaranth_ecc.bench import pools
from amaranth_ecc.bench.listing import user_records
from amaranth_ecc.cli import measuring
from amaranth_ecc.cli.main import main
from amaranth_ecc.toolchain.devices import Resources, find_device
from amaranth_ecc.toolchain.netlist import netlist_of
from amaranth_ecc.toolchain.synthesis import synthesize

SMALL = ("addsub", "toy-16", "ice40-up5k")
BENCH = ["bench", "addsub", "--curve", "toy-16"]
COMMAND = [sys.executable, "-c", "from amaranth_ecc.cli.main import main; raise SystemExit(main())"]
EXAMPLE = Path(__file__).parents[2] / "examples" / "my_multiplier.py"
CONTRACT = """design kind curve device status luts ffs dsps brams slices area fmax_mhz cycles interval time_us
    adp pi modulus parameters seed_fmax_mhz tools netlist_hash"""


def test_bench_prints_whole_records_and_results_lists_them(own_home, capsys):
    assert main([*BENCH, "--device", "up5k", "--device", "xc7", "--json"]) == 0
    output = capsys.readouterr()
    routed, counted = json.loads(output.out)
    assert "placing and routing" in output.err
    assert [name for name in CONTRACT.split() if routed[name] is None] == []
    assert routed["fmax_mhz"] == sorted(routed["seed_fmax_mhz"])[1]
    assert routed["time_us"] == routed["cycles"] / routed["fmax_mhz"]
    assert routed["verified"]
    assert (counted["status"], counted["category"], counted["fmax_mhz"]) == ("ok", "synthesis_only", None)
    assert counted["luts"] > 16
    assert str(Path.home()) not in output.out
    assert "/tmp" not in output.out

    assert main(["results", "--origin", "user", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == [routed, counted]
    assert main(["results", "AddSub", "--curve", "TOY-16", "--device", "xc7", "--csv"]) == 0
    (row,) = csv.DictReader(capsys.readouterr().out.splitlines())
    assert (row["luts"], row["labels"]) == (str(counted["luts"]), "synthesis only")
    assert main(["results", "--curve", "toy-16", "--critical-path"]) == 0
    assert routed["critical_path"][-1]["signal"] in capsys.readouterr().out
    assert main(["results", "--curve", "toy-16", "--latex"]) == 0
    assert "addsub & toy-16 & xc7" in capsys.readouterr().out


def test_records_and_single_seeds_are_reused_unless_forced(router):
    (one,) = benchmark(*SMALL, seeds=1)
    (two,) = benchmark(*SMALL, seeds=2)
    assert (router.seeds, two.seed_fmax_mhz[:1]) == ([1, 2], one.seed_fmax_mhz)
    assert benchmark(*SMALL, seeds=1) == [one]
    (again,) = benchmark(*SMALL, seeds=1, force=True)
    assert (router.seeds, again.seed_fmax_mhz) == ([1, 2, 1], one.seed_fmax_mhz)
    assert list_results(origin="user") == [again]
    assert len(list_results(origin="user", history=True)) == 3


def test_a_wrong_or_broken_design_is_a_record_and_is_never_routed(router, tmp_path, capsys):
    source = EXAMPLE.read_text()
    (tmp_path / "wrong.py").write_text(source.replace("Mux(b[-1], a, 0)", "Mux(b[-2], a, 0)"))
    (tmp_path / "broken.py").write_text(source.replace("busy = Signal()", "busy = 1 // 0"))
    designs = [f"{tmp_path / name}.py:MyMultiplier" for name in ("wrong", "broken")]
    assert main(["bench", *designs, "--curve", "toy-p251", "--device", "up5k"]) == 1
    records = {record.status: record for record in user_records()}
    assert "expected" in records["wrong"].reason
    assert "ZeroDivisionError" in records["error"].reason
    assert records["wrong"].reason in capsys.readouterr().out
    assert (records["wrong"].luts, router.seeds) == (None, [])


def test_a_design_that_is_too_big_is_known_before_routing(router):
    cramped = replace(find_device("up5k"), capacity=Resources(luts=10, ffs=1000))
    (record,) = benchmark("addsub", "toy-16", cramped)
    assert (record.status, record.cycles, router.seeds) == ("does_not_fit", 1, [])
    assert record.reason == f"Needs {record.luts} LUTs of 10 on ice40-up5k"


def test_a_timeout_is_a_record_and_is_tried_again(router):
    synthesize(
        netlist_of("addsub", "toy-16", "ice40"), find_device("up5k")
    )  # Only routing is left to time out.
    router.hang_once()
    (record,) = benchmark(*SMALL, seeds=1, timeout=2)
    assert (record.status, record.reason) == ("timeout", "nextpnr-ice40 was stopped after 2 s")
    assert benchmark(*SMALL, seeds=1)[0].status == "ok"


@pytest.mark.parametrize("victim", ["tool", "worker"])
def test_a_killed_process_fails_its_own_job_alone(router, victim):
    router.hang_once()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(benchmark, "addsub", "toy-16", ["up5k", "hx8k"], seeds=1, jobs=1)
        tool = router.hanging()
        (tool if victim == "tool" else tool.parent()).kill()
        killed, next_one = running.result()
    assert (killed.status, next_one.status) == ("error", "ok")
    assert ("killed by signal 9" if victim == "tool" else "worker process ended") in killed.reason
    assert_ends(tool)


def assert_ends(process):
    for _ in range(600):
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
                continue
        return
    pytest.fail(f"{process} was left running")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_keeps_finished_results_and_leaves_no_process(router, how):
    router.hang_once()
    arguments = [*COMMAND, *BENCH, "--device", "xc7", "--device", "up5k", "--seeds", "1", "-j", "1"]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 - a background shell ignores it
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, preexec_fn=restore) as command:
        router.hanging()
        family = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(how)
        assert "Traceback" not in command.communicate()[1]
    assert command.returncode == (130 if how == signal.SIGINT else -how)
    assert len(family) >= 2
    for process in family:
        assert_ends(process)
    assert [(record.device, record.status) for record in user_records()] == [("xc7", "ok")]


def test_two_commands_at_once_share_the_work(router):
    arguments = [*COMMAND, *BENCH, "--device", "up5k", "--seeds", "1", "--json"]
    commands = [subprocess.Popen(arguments, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (json.loads(command.communicate()[0])[0] for command in commands)
    assert first["fmax_mhz"] == second["fmax_mhz"] > 0
    assert (router.seeds, len(user_records())) == ([1], 1)


def fill_the_disk(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_stops_the_command_and_blames_no_design(own_home, monkeypatch, capsys):
    monkeypatch.setattr(pools.Worker, "call", fill_the_disk)
    assert main([*BENCH, "--device", "up5k"]) == 1
    assert capsys.readouterr().err.endswith("error: No space left on device\n")
    assert user_records() == []


def test_the_demo_verifies_measures_and_points_to_the_dashboard(own_home, monkeypatch, capsys):
    monkeypatch.setattr(measuring, "DEMO_DESIGNS", ("addsub",))
    monkeypatch.setattr(measuring, "DEMO_CURVE", "toy-16")
    assert main(["demo"]) == 0
    (record,), output = user_records(), capsys.readouterr().out
    assert record.verified[0] in output
    assert "Adders on toy-16, ecp5-85f" in output
    assert "amaranth-ecc serve" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bench adsub", "did you mean 'addsub'"),
        ("bench addsub --curve B-163", "addsub is for prime fields"),
        ("bench addsub --device ecp5-86f", "did you mean 'ecp5-85f'"),
        ("bench addsub --seeds 0", "from 1 to 100"),
        ("bench addsub -j 0", "from 1 to 512"),
        ("bench addsub --timeout nan", "timeout must be"),
        ("bench montgomery-lut:radix=1..999999999", "2,000 measurements at most"),
        ("results compcat", "did you mean 'compact'"),
        ("results --status fine", "Unknown status"),
        ("results --json --csv", "Choose one"),
    ],
)
def test_a_wrong_call_gets_one_line(own_home, capsys, arguments, message):
    assert main(arguments.split()) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert message in output.err
