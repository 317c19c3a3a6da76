import re
import shlex
import time
from uuid import uuid4

import psutil
import pytest

from amaranth_ecc.bench.record import Record
from amaranth_ecc.toolchain.cache import home
from amaranth_ecc.toolchain.yosys import tool_command, tool_version


@pytest.fixture
def make_record():
    def make(**changes):
        fields = {
            "design": "montgomery",
            "kind": "multiplier",
            "curve": "secp256r1",
            "bits": 256,
            "device": "ecp5-85f",
            "status": "ok",
            "luts": 1000,
            "ffs": 800,
            "dsps": 0,
            "brams": 0,
            "slices": 600,
            "cycles": 250,
            "interval": 250,
            "seed_fmax_mhz": [50.0],
        }
        return Record(**{**fields, **changes})

    return make


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    """An empty store, with the usual build cache."""
    cache = home() / "cache"
    cache.mkdir(exist_ok=True)
    folder = tmp_path / "home"
    folder.mkdir()
    (folder / "cache").symlink_to(cache)
    monkeypatch.setenv("AMARANTH_ECC_HOME", str(folder))
    return folder


class Router:
    """Stands in for nextpnr-ice40: notes each run and calls the real one, or hangs if told to."""

    SCRIPT = """#!/bin/sh
        if [ "$1" = --version ]; then echo "(Version {token})"; exit; fi
        echo "$@" >> {folder}/runs
        if rm {folder}/hang 2> /dev/null; then echo $$ > {folder}/hanging; exec sleep 600; fi
        exec {real} "$@"
    """

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.path = folder, folder / "nextpnr"
        real = shlex.join(tool_command("nextpnr-ice40", pinned=True))
        self.path.write_text(self.SCRIPT.format(folder=folder, real=real, token=uuid4().hex))
        self.path.chmod(0o755)
        (folder / "runs").touch()

    @property
    def seeds(self):
        return [int(seed) for seed in re.findall(r"--seed (\d+)", (self.folder / "runs").read_text())]

    def hang_once(self):
        (self.folder / "hang").touch()

    def hanging(self):
        """The process, as soon as it hangs."""
        note = self.folder / "hanging"
        for _ in range(6000):
            if note.exists() and note.read_text().endswith("\n"):
                return psutil.Process(int(note.read_text()))
            time.sleep(0.1)
        pytest.fail("nextpnr was never started")


@pytest.fixture
def router(own_home, tmp_path, monkeypatch):
    tool_version("nextpnr-ice40", pinned=True)
    router = Router(tmp_path / "router")
    monkeypatch.setenv("NEXTPNR_ICE40", str(router.path))
    return router
