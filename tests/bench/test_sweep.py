from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amaranth_ecc.bench.report import comparison
from amaranth_ecc.bench.sweep import expand, plan
from amaranth_ecc.errors import UsageError


@pytest.mark.parametrize(
    ("text", "designs"),
    [
        ("compact", ["compact"]),
        ("a,b.py:C:x=1", ["a,b.py:C:x=1"]),
        ("c:m=../my.py:Mine,n=1,", ["c:m=../my.py:Mine,n=1"]),
        ("m:r=2..4", ["m:r=2", "m:r=3", "m:r=4"]),
        ("m:r=2 .. 7 .. 4,9", ["m:r=2", "m:r=6", "m:r=9"]),
        ("m:r=2..6:4", ["m:r=2", "m:r=6"]),
        ("c:m=a,b,n=1..2", ["c:m=a,n=1", "c:m=a,n=2", "c:m=b,n=1", "c:m=b,n=2"]),
        ("c:m=lut:radix=2..3", ["c:m=lut:radix=2", "c:m=lut:radix=3"]),
    ],
)
def test_sweeps_expand(text, designs):
    assert expand(text) == designs


@given(st.lists(st.lists(st.integers(0, 99), min_size=1, max_size=3), min_size=1, max_size=4))
def test_a_sweep_is_every_combination(axes):
    def written(values):
        return "d:" + ",".join(f"k{i}={value}" for i, value in enumerate(values))

    assert expand(written(",".join(map(str, axis)) for axis in axes)) == list(map(written, product(*axes)))


@given(st.text("ar:=,.12 ", max_size=14))
def test_any_text_is_a_plan_or_a_usage_error(text):
    with pytest.raises(UsageError):
        plan([f"addsub:{text}x"], ["toy-16"], [], 1)


@pytest.mark.parametrize("text", ["m:r=4..2", "m:r=2..4..0", "m:a=1..50,b=1..50"])
def test_bad_and_huge_sweeps_are_refused(text):
    with pytest.raises(UsageError):
        expand(text)


def test_what_a_design_refuses_is_skipped_with_a_note(caplog):
    jobs = plan(["montgomery-lut:radix=2..4,2", "gf2-parallel"], ["toy-16", "toy-k7"], ["up5k"], 1)
    assert [job.key[:2] for job in jobs] == [
        ("montgomery-lut:radix=2", "toy-16"),
        ("montgomery-lut:radix=4", "toy-16"),
        ("gf2-parallel", "toy-k7"),
    ]
    assert "Skipping montgomery-lut:radix=3 on toy-16, ice40-up5k: The radix" in caplog.text


def test_a_design_with_no_curve_gets_one_of_its_kind():
    assert [job.key for job in plan(["addsub", "gf2-parallel"], [], [], 3)] == [
        ("addsub", "secp256r1", "ecp5-85f"),
        ("gf2-parallel", "sect233k1", "ecp5-85f"),
    ]


def test_no_design_means_all_that_suit_the_curve():
    names = {job.design.name for job in plan([], ["toy-k17"], [], 1)}
    assert {"gf2-karatsuba", "gf2-compact"} <= names
    assert "compact" not in names


def test_the_comparison_ranks_and_marks_the_pareto_front(make_record):
    records = [
        make_record(design="beaten", luts=4000),
        make_record(design="small"),
        make_record(design="quick", luts=2000, cycles=50),
        make_record(design="big\x1b[2J", status="does_not_fit", seed_fmax_mhz=[], reason="Needs\x1b more"),
    ]
    text = comparison(records)
    assert [line[:9] for line in text.splitlines()[3:7]] == [
        "*  quick ",
        "*  small ",
        "   beaten",
        "   big?[2",
    ]
    assert "Needs? more" in text
