from random import Random

from amaranth import ClockDomain, Elaboratable, Module, Signal
from amaranth.sim import Simulator

from amaranth_ecc.cores.logic_reset import with_logic_reset


class Counter(Elaboratable):
    def __init__(self):
        self.step, self.count, self.steps = Signal(), Signal(4, init=5), Signal(8, reset_less=True)

    def elaborate(self, platform):
        m = Module()
        with m.If(self.step):
            m.d.sync += [self.count.eq(self.count + 3), self.steps.eq(self.steps + 1)]
        return m


def test_registers_keep_their_initial_values_and_their_kind_of_reset():
    m, counter, rng = Module(), Counter(), Random(0)
    m.domains.sync = domain = ClockDomain()
    m.submodules.counter = with_logic_reset(counter)

    async def bench(ctx):
        count, steps = 5, 0
        for _ in range(200):
            assert (ctx.get(counter.count), ctx.get(counter.steps)) == (count, steps)
            step, reset = rng.getrandbits(1), rng.random() < 0.1
            ctx.set(counter.step, step)
            ctx.set(domain.rst, reset)
            await ctx.tick()
            count, steps = 5 if reset else (count + 3 * step) % 16, steps + step

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
