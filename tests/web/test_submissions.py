"""Submitting: what is refused at once, and what happens to the rest, on real servers with real tools."""

import json
import re
import shlex
import shutil
import stat
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest
from amaranth_ecc.bench_server.app import create_app
from amaranth_ecc.bench_server.submissions import queue as queues
from amaranth_ecc.bench_server.submissions import workers
from amaranth_ecc.bench_server.submissions.messages import MOST_UPLOAD_BYTES, MOST_WAITING
from amaranth_ecc.bench_server.submissions.queue import Queue
from playwright.sync_api import expect

import amaranth_ecc
from amaranth_ecc.bench.store import Query, Store
from amaranth_ecc.cli.main import main
from amaranth_ecc.foreign import Source
from amaranth_ecc.toolchain.cache import home

from .support import EXAMPLES, TOKEN, serving

CURVE, DEVICE = "toy-p251", "ice40-hx8k"
RIGHT = (EXAMPLES / "my_multiplier.v").read_text()
WRONG = RIGHT.replace("number - MODULUS", "number - MODULUS - 1")
PATIENCE = 1200


def post(address, content=RIGHT, token=TOKEN, **query):
    query = {"name": "mine", "curve": CURVE, "device": DEVICE, **query}
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    url = f"{address}/api/submissions"
    return httpx.post(url, params=query, content=content, headers=headers, timeout=PATIENCE, trust_env=False)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (outcome := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return outcome


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    """A data folder with no records and no token, which shares the cache of builds."""
    cache, folder = home() / "cache", tmp_path / "home"
    cache.mkdir(exist_ok=True)
    folder.mkdir()
    (folder / "cache").symlink_to(cache)
    monkeypatch.setenv("AMARANTH_ECC_HOME", str(folder))
    monkeypatch.delenv("AMARANTH_ECC_TOKEN", raising=False)
    return folder


@pytest.fixture
def queue(own_home):
    return Queue(Store())


@pytest.fixture
def idle(queue):
    """A server with no workers."""
    with serving(create_app(queue.store, token=TOKEN)) as address:
        yield address


@contextmanager
def server_process(*options):
    start = "import sys; from amaranth_ecc.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", start, "serve", "--port", "0", *options]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
        finally:
            if process.poll() is None:
                process.kill()


def queued(queue, text=WRONG, name="mine"):
    return queue.add(name, Source(text.encode(), "v"), "multiplier", CURVE, DEVICE)


@pytest.mark.parametrize(
    ("request_", "status", "message"),
    [
        ({"token": None}, 401, "needs the server's token"),
        ({"token": TOKEN[:-1]}, 401, "needs the server's token"),
        ({"name": "Montgomery_LUT"}, 422, "name of a built-in design"),
        ({"name": "compact:multiplier=x"}, 422, "name:"),
        ({"language": "py"}, 422, "language:"),
        ({"curve": "examples/curve.json"}, 422, "Unknown curve"),
        ({"curve": "toy-b7"}, 422, "is for prime fields"),
        ({"content": ""}, 422, "empty"),
        ({"content": RIGHT.replace("o_ready", "taken")}, 400, "input o_ready is missing; taken is not"),
        ({"content": RIGHT.replace("posedge clk", "negedge clk")}, 400, "second clock"),
        ({"content": b" " * (MOST_UPLOAD_BYTES + 1)}, 413, "limit of 8 MiB"),
        ({"content": [b" " * MOST_UPLOAD_BYTES, b"in chunks, of no stated length"]}, 413, "limit of 8 MiB"),
    ],
)
def test_a_request_is_refused_at_once(address, store, request_, status, message):
    response = post(address, **request_)
    assert (response.status_code, Queue(store).count()) == (status, 0)
    assert message in response.json()["detail"]


def test_python_is_never_run(idle, tmp_path):
    assert post(idle, f"open({str(tmp_path / 'ran')!r}, 'w')").status_code == 400
    assert not (tmp_path / "ran").exists()


def test_a_name_cannot_be_taken_over_and_the_queue_has_an_end(idle, queue):
    first, again, other = (post(idle, text).json() for text in (RIGHT, RIGHT, WRONG))
    assert first["id"] == again["id"] != other["id"]
    assert first["design"] != other["design"]
    assert (first["ahead"], other["ahead"]) == (0, 1)
    for number in range(MOST_WAITING - 2):
        queued(queue, name=f"filler{number}")
    assert post(idle, name="late").status_code == 429
    assert queue.count() == MOST_WAITING


def test_each_submission_has_one_owner_until_that_lets_go(queue):
    first, second = queued(queue, RIGHT), queued(queue, WRONG)
    with queue.claim() as one, Queue(Store()).claim() as two, queue.claim() as three:
        assert (one, two, three) == (first, second, None)
    with queue.claim() as abandoned:
        assert abandoned == first


def test_a_design_that_kills_its_workers_is_given_up(queue):
    id = queued(queue)
    states = []
    for _ in range(queues.MOST_CRASHES):
        queue.crashed(id)
        states.append(queue.get(id).state)
    assert states == ["queued", "queued", "failed"]


def test_a_job_is_stopped_at_its_time_limit(queue, monkeypatch):
    monkeypatch.setattr(workers, "JOB_SECONDS", 0)
    id = queued(queue)
    with workers.working(queue):
        until(lambda: queue.get(id).finished)
    assert "stopped at the limit" in queue.get(id).reason


def test_the_saved_token_goes_to_this_machine_only(own_home, capsys):
    (own_home / "token").write_text("secret")
    assert main(["submit", "missing.v", "--curve", CURVE, "--server", "https://bench.invalid"]) == 2
    assert "put it in AMARANTH_ECC_TOKEN" in capsys.readouterr().err


def test_a_wrong_call_gets_one_line(idle, monkeypatch, capsys):
    def refusal(*arguments):
        assert main(list(arguments)) == 2
        return capsys.readouterr().err.splitlines()[-1]

    submit = ["submit", "--curve", CURVE, "--server"]
    monkeypatch.setenv("AMARANTH_ECC_TOKEN", "not the token")
    assert "needs the server's token" in refusal(*submit, idle, str(EXAMPLES / "my_multiplier.v"))
    assert "choose another with --name" in refusal(*submit, idle, "booth4")
    assert "is not a server's address" in refusal(*submit, "ftp://localhost", "booth4")
    assert "Cannot listen" in refusal("serve", "--port", idle.rpartition(":")[2])


def test_a_submission_survives_the_death_of_the_server_and_of_its_workers(queue, own_home):
    def steps(text):
        return sum(text in step for step in queue.get(id).progress)

    def has_ended(process):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE

    with server_process() as (server, address):
        token = own_home / "token"
        assert stat.S_IMODE(token.stat().st_mode) == 0o600
        id = post(address, WRONG, token.read_text().strip()).json()["id"]
        until(lambda: steps("building"))
        orphans = server.children(recursive=True)
        server.kill()
    until(lambda: all(map(has_ended, orphans)))
    assert not queue.get(id).finished

    with server_process() as (server, address):
        until(lambda: steps("building") == 2)
        server.children()[0].kill()  # The process that runs the submission.
        until(lambda: steps("checking"))
        until(lambda: server.children()[0].children())[0].kill()  # And then one that runs a step for it.
        until(lambda: queue.get(id).finished)
    assert steps("The worker died") == 2
    (record,) = queue.store.history(Query(origin="submitted", current=None))
    assert [standing.record for standing in queue.get(id).results] == [record]
    a, b, expected = (int(number, 16) for number in re.findall(r"0x\w+", record.reason)[:3])
    assert (record.status, expected) == ("wrong", a * b % 251)


def test_an_amaranth_design_is_elaborated_by_the_client(idle, queue, tmp_path, monkeypatch, capsys):
    path = tmp_path / "mine.py"
    text = (EXAMPLES / "my_multiplier.py").read_text()
    path.write_text(text.replace("latency=field.bits + 1", "latency=1").replace("- modulus", "- modulus - 1"))
    monkeypatch.setenv("AMARANTH_ECC_TOKEN", f" {TOKEN}\r\n")
    with workers.working(queue):
        status = main(["submit", f"{path}:MyMultiplier", "--curve", CURVE, "--server", idle, "--json"])
    (record,) = json.loads(capsys.readouterr().out)
    assert (status, record["status"], record["origin"]) == (1, "wrong", "submitted")
    assert record["design"].startswith("my-multiplier@")
    assert record["reason"].startswith("A wrong result for a = ")


def test_the_form_leads_to_live_progress_and_a_rank(page, idle, queue):
    page.goto(f"{idle}/submit")
    page.get_by_label("File").set_input_files(EXAMPLES / "my_multiplier.v")
    page.get_by_label("Curve").select_option(CURVE)
    page.get_by_label("Device").select_option(DEVICE)
    page.get_by_label("Token").fill("a guess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("needs the server's token")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Queued", timeout=120_000)
    with workers.working(queue):
        expect(page.get_by_role("status")).to_have_text("Finished", timeout=1000 * PATIENCE)
    expect(page.locator(".standing b")).to_have_text(["Number 1 of 1 by area × time"] * 2)
    expect(page.locator("#progress")).to_contain_text("Inside a processor: placing and routing, seed 3 of 3")

    alone, inside = (standing.record for standing in queue.newest(0, 1)[0].results)
    assert (alone.cycles, alone.interval, len(alone.seed_fmax_mhz)) == (9, 9, 3)
    assert inside.design == f"compact:multiplier={alone.design}"
    page.get_by_role("link", name="See it on its leaderboard").first.click()
    expect(page.locator("#ranked tr:target")).to_contain_text("submitted")


@pytest.mark.parametrize("language", ["verilog", pytest.param("amaranth", marks=pytest.mark.slow)])
def test_the_commands_of_the_ten_minute_page(language, own_home, tmp_path, monkeypatch, capsys):
    text = (Path(__file__).parents[2] / "docs" / "adding-a-multiplier.md").read_text("utf-8")
    text = text.replace("P-256", CURVE).replace("ecp5-85f", DEVICE)
    if language == "verilog":
        text = re.sub(r"my_multiplier\.py(:MyMultiplier)?", "my_multiplier.v", text)
    commands = [line for block in re.findall(r"```sh\n(.*?)```", text, re.S) for line in block.splitlines()]
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    with server_process() as (_, address):
        for program, *arguments in (
            shlex.split(line.replace("http://127.0.0.1:8000", address)) for line in commands
        ):
            if program == "cp":
                shutil.copy(*arguments)
            elif arguments == ["serve"]:
                query = {"kind": "multiplier", "curve": CURVE, "device": DEVICE}
                page = httpx.get(f"{address}/leaderboard", params=query, timeout=PATIENCE, trust_env=False)
                assert "measured here" in page.text
            else:
                assert (program, main(arguments)) == ("amaranth-ecc", 0)
    assert len(re.findall(r"my-multiplier@\w+ is number \d+ of \d+", capsys.readouterr().out)) == 2


@pytest.mark.slow
def test_a_whole_processor_is_measured_on_a_cluster(idle, queue):
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": False}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local, protocol="tcp") as cluster:
        with workers.working(queue, scheduler=cluster.scheduler_address):
            options = {"server": idle, "device": DEVICE, "name": "my-core", "token": TOKEN}
            (standing,) = amaranth_ecc.submit("compact:multiplier=interleaved", CURVE, **options).results
        assert cluster.scheduler.n_tasks >= 5  # The gate, synthesis and three seeds.
    assert (standing.record.kind, standing.record.status, standing.rank) == ("processor", "ok", 1)
    assert standing.record.cycles == amaranth_ecc.verify("compact:multiplier=interleaved", CURVE).cycles
