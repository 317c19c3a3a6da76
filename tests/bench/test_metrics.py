import pytest
from hypothesis import given
from hypothesis import strategies as st

from amaranth_ecc.bench import metrics
from amaranth_ecc.bench.pareto import pareto_front, pareto_ids
from amaranth_ecc.bench.record import Record


def test_formulas_give_the_papers_own_figures():
    assert metrics.time_us(3440, 274.1) == pytest.approx(12.55, abs=0.005)  # li2021
    assert metrics.adp(6200, 700) == pytest.approx(4.34)  # javeed2023
    assert metrics.area(22403, 0, 16, 0) == 32371  # javeed2023's NLUT
    assert metrics.adp(3144, 26.9) == pytest.approx(0.0846, abs=5e-5)  # abdulhadi2020, as defined
    assert metrics.pi(1346, 6000, 4000, 21.805) == pytest.approx(0.2474, abs=5e-5)  # and as tabulated


def test_a_record_derives_its_figures_from_the_median_seed(make_record):
    record = make_record(ffs=1200, dsps=2, brams=3, seed_fmax_mhz=[90.0, 50.0, 40.0], interval=125)
    assert (record.fmax_mhz, record.time_us) == (50, 5)
    assert record.area == 1200 + 2 * 623 + 3 * 400
    assert record.area_time == 5 * record.area
    assert record.throughput == 400_000


def test_what_was_not_measured_is_none_and_not_zero(make_record):
    record = make_record(status="does_not_fit", slices=None, seed_fmax_mhz=[])
    assert record.area == 1000
    assert {record.time_us, record.adp, record.pi, record.area_time, record.throughput} == {None}


def test_json_has_every_metric_and_reads_back_the_same(make_record):
    record = make_record()
    assert set(metrics.METRICS) <= set(record.model_dump())
    again = Record.model_validate_json(record.model_dump_json())
    assert (again, again.id) == (record, record.id)


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(1, 6)), max_size=12))
def test_the_pareto_front_is_what_nothing_dominates(points):
    undominated = [p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)]
    assert pareto_front((*point, point) for point in points) == sorted(undominated)


def test_only_like_records_compete_for_the_front(make_record):
    best, worse = make_record(), make_record(design="worse", luts=2000)
    published = make_record(design="bare", luts=3000, as_published=True)
    failed = make_record(design="failed", luts=1, ffs=1, status="timeout")
    assert pareto_ids([best, worse, published, failed]) == {best.id, published.id}
