"""Names of designs and their parameters."""

import contextlib
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amaranth_ecc import DesignError, UsageError, catalog, inventory, load_curve, resolve, verify
from amaranth_ecc.catalog import DESIGNS
from amaranth_ecc.cli.inventory import built_in

EXAMPLE = Path(__file__).parents[2] / "examples" / "my_multiplier.py"


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        (" Montgomery_LUT ", "montgomery-lut"),
        ("compact:", "compact"),
        ("compact:ecdsa=no,multiplier=montgomery-lut,", "compact"),
        ("compact: multipliers = 0x2 , Multiplier=BOOTH4", "compact:multiplier=booth4,multipliers=2"),
        ("compact:multiplier=montgomery-lut:radix=3", "compact:multiplier.radix=3"),
        ("javeed2023:as-published=True", "javeed2023:as_published=true"),
    ],
)
def test_equal_designs_have_one_name(written, canonical):
    assert resolve(written).name == resolve(canonical).name == canonical


def test_a_cores_own_choices_for_its_multiplier_survive_a_nested_parameter():
    default, changed = resolve("compact").parameters(), resolve("compact:multiplier.radix=3").parameters()
    assert changed == default | {"multiplier.radix": 3}


def test_the_listing_is_up_to_date():
    assert inventory() == built_in(), "Run python -m amaranth_ecc.cli.inventory"


def test_a_value_that_the_design_chose_is_reported():
    design = resolve("montgomery-lut")
    assert design.parameters()["radix"] is None
    assert design.parameters(design.build(load_curve("P-256")))["radix"] > 1


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("compcat", "did you mean 'compact'"),
        ("compact:multiplers=2", "did you mean 'multipliers'"),
        ("compact:multiplier.radx=2", "did you mean 'radix'"),
        ("compact:radix=2", "did you mean 'multiplier.radix'"),
        ("compact:multipliers=two", "whole number"),
        ("compact:multipliers=99999999999", "up to"),
        ("compact:multipliers=1,multipliers=2", "given twice"),
        ("compact:modulus=variable", "fixed or loadable"),
        ("compact:multiplier=tiny", "cannot serve as a multiplier"),
        ("compact:ecdsa", "key=value"),
        ("compact,ecdsa=true", "NAME:key=value"),
        ("mine.py", "Name the class"),
        ("missing.py:Mine", "Cannot load"),
        (f"{EXAMPLE}:MyMultiplyer", "did you mean 'MyMultiplier'"),
    ],
)
def test_a_wrong_name_gets_its_reason(text, reason):
    with pytest.raises(UsageError, match=reason):
        resolve(text)


def test_an_outside_class_is_found_by_file_module_and_entry_point(tmp_path, monkeypatch):
    shutil.copy(EXAMPLE, tmp_path / "their_units.py")
    (tmp_path / "theirs-1.dist-info").mkdir()
    (tmp_path / "theirs-1.dist-info/METADATA").write_text("Name: theirs\nVersion: 1\n")
    entries = f"[{catalog.ENTRY_POINTS}]\ntheirs = their_units:MyMultiplier\n"
    (tmp_path / "theirs-1.dist-info/entry_points.txt").write_text(entries)
    monkeypatch.syspath_prepend(tmp_path)
    assert {entry["name"]: entry["kind"] for entry in inventory()}["theirs"] == "multiplier"
    for name in (f"{tmp_path}/their_units.py:MyMultiplier", "their_units:MyMultiplier", "theirs"):
        core = resolve(f"compact:multiplier={name},multipliers=2")
        assert core.nested["multiplier"].recipe.design.__name__ == "MyMultiplier"
        assert not core.built_in
        assert resolve(core.name).name == core.name


def test_a_crash_in_an_outside_class_names_its_line(tmp_path):
    (tmp_path / "broken.py").write_text(EXAMPLE.read_text().replace("busy = Signal()", "busy = 1 / 0"))
    with pytest.raises(DesignError, match=r"ZeroDivisionError at .*broken\.py:\d+"):
        verify(f"{tmp_path}/broken.py:MyMultiplier", "toy-16")


KEYS = sorted({key for name in DESIGNS for key in resolve(name).parameters()})
VALUES = st.sampled_from([*DESIGNS, "true", "auto", "loadable", "toy-b5"]) | st.integers(-2, 70).map(str)
SETTINGS = st.lists(st.tuples(st.sampled_from(KEYS), VALUES | st.text(" =,.-0x²", max_size=4)), max_size=3)


@settings(max_examples=400)
@given(st.sampled_from(list(DESIGNS)), SETTINGS)
def test_any_text_is_a_design_with_a_stable_name_or_a_usage_error(name, pairs):
    with contextlib.suppress(UsageError):
        name = resolve(f"{name}:" + ",".join(map("=".join, pairs))).name
    assert resolve(name).name == name


@settings(max_examples=300)
@given(st.data())
def test_any_value_of_a_parameter_builds_or_is_a_usage_error(data):
    design = resolve(data.draw(st.sampled_from([name for name in DESIGNS if resolve(name).parameters()])))
    key = data.draw(st.sampled_from(list(design.parameters())))
    curve = load_curve("toy-16") if design.accepts(load_curve("toy-16")) else load_curve("toy-k13")
    with contextlib.suppress(UsageError):
        assert resolve(f"{design.name}:{key}={data.draw(VALUES)}").build(curve).signature.members["i"]
