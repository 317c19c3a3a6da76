from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from amaranth_ecc.microcode.schedule import Claim, Lag, Option, Task, schedule


def unit(name, latency, interval):
    return Option(name, latency, (Claim("issue"), Claim(name, 0, interval), Claim("write", latency)))


@st.composite
def graphs(draw):
    pools = [
        [unit((kind, i), draw(st.integers(1, 12)), draw(st.integers(1, 9)))]
        for kind in range(2)
        for i in range(2)
    ]
    count = draw(st.integers(1, 9))
    tasks = []
    for index in range(count):
        earlier = st.lists(st.integers(0, index - 1), max_size=2) if index else st.just([])
        options = [option for pool in draw(st.sampled_from([pools[:1], pools[2:]])) for option in pool]
        carried = draw(st.lists(st.integers(0, count - 1), max_size=1))
        tasks.append(Task(options, draw(earlier), draw(earlier), carried))
    return tasks


@given(graphs(), st.booleans(), st.integers(1, 4))
def test_a_schedule_keeps_every_dependency_and_claim_over_many_iterations(tasks, loop, tail):
    plan = schedule(tasks, loop=loop, tail=tail, effort=4)
    done = [start + option.latency for start, option in zip(plan.starts, plan.options, strict=True)]
    assert min(plan.starts) == 0
    assert max(plan.starts) + tail <= plan.period
    uses = Counter()
    for task, start, option in zip(tasks, plan.starts, plan.options, strict=True):
        assert option in task.options
        assert all(done[other] <= start for other in task.needs)
        assert all(plan.starts[other] <= start for other in task.after)
        assert all(done[other] <= start + plan.period for other in task.carried)
        for iteration in range(20):
            for resource, offset, length in option.claims:
                first = iteration * plan.period + start + offset
                uses.update((resource, cycle) for cycle in range(first, first + length))
    assert max(uses.values()) == 1


def test_iterations_overlap_until_the_unit_is_never_idle():
    tasks = [Task([Option("m", 14, (Claim("m", 0, 10),))], carried=[index]) for index in range(3)]
    assert schedule(tasks).period == 34
    assert schedule(tasks, loop=True).period == 30


def test_a_pool_of_units_runs_independent_tasks_side_by_side():
    options = [Option(name, 10, (Claim(name, 0, 10),)) for name in "ab"]
    assert schedule([Task(options) for _ in range(4)]).period == 20


def test_tasks_that_claim_nothing_get_the_shortest_period_and_may_span_several():
    wire = [Option("wire", 1, ())]
    # The first two wait for each other, 5 − 2 cycles round. The third only follows.
    tasks = [Task(wire, lags=[Lag(1, -2, previous=True)], release=1), Task(wire, lags=[Lag(0, 5)])]
    plan = schedule([*tasks, Task(wire, lags=[Lag(1, 4)])], loop=True)
    assert (plan.starts, plan.period) == ((1, 6, 10), 3)
