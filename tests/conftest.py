import json
import re
from pathlib import Path

import cryptography_vectors
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--wycheproof", type=Path, metavar="DIR", help="the folder of Wycheproof's JSON files")
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[item for item in items if "slow" in item.keywords])
        items[:] = [item for item in items if "slow" not in item.keywords]


@pytest.fixture(scope="session")
def wycheproof_folder(request):
    return request.config.getoption("--wycheproof") or pytest.skip("needs --wycheproof DIR")


@pytest.fixture(scope="session")
def wycheproof(wycheproof_folder):
    """Reads the tests of one of Wycheproof's files, each with its group's entries too."""

    def read(name):
        groups = json.loads((wycheproof_folder / f"{name}_test.json").read_bytes())["testGroups"]
        return [group | test for group in groups for test in group["tests"]]

    return read


@pytest.fixture(scope="session")
def nist_cases():
    """Reads the paragraphs of ``name = value`` lines under a heading such as [P-256] in a file of NIST's."""

    def read(file, section):
        with cryptography_vectors.open_vector_file(f"asymmetric/ECDSA/FIPS_186-3/{file}", "r") as stream:
            body = stream.read().split(f"[{section}]")[1]
        paragraphs = re.split(r"\n\[[PKB]-", body)[0].split("\n\n")
        cases = [dict(re.findall(r"(\w+) = (\w+)", paragraph)) for paragraph in paragraphs]
        cases = [case for case in cases if "Qx" in case]
        assert cases
        return cases

    return read
