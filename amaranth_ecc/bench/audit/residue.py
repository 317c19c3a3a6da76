"""Looks for anything that a secret leaves behind, by running one history twice with different secrets.

The job with the secret runs to its end, or a reset cuts it short. From then on, both runs must show the
same at every port. This is a test, not a proof.
"""

from random import Random

from amaranth_ecc.protocol import Operation
from amaranth_ecc.sim.simulator import Job, Simulator, StreamError
from amaranth_ecc.toolchain.facts import ProcessorFacts
from amaranth_ecc.toolchain.netlist import Netlist

_PATIENCE = 50_000_000
_IDLE_CYCLES = 64
_UNKNOWN_OPERATION = 0xFF


def residue(netlist: Netlist, facts: ProcessorFacts) -> str | None:
    """After what the ports first depended on a secret, if they ever did."""
    curve, random = netlist.curve, Random(0)

    def job(operation: Operation, *operands: int) -> Job:
        layout = facts.formats[operation]
        return Job(layout.request(operation, operands), layout.reply_words)

    def with_secret(operation: Operation, secret: int) -> Job:
        operands = {
            Operation.MULTIPLY: (secret, *curve.g),
            Operation.X25519: (secret, curve.g.x),
            Operation.SIGN: (secret, secret, 1),
        }
        return job(operation, *operands[operation])

    loading = [job(Operation.LOAD_CURVE, *facts.curve_operands[curve])] if facts.loadable else []
    operations = [op for op in (Operation.MULTIPLY, Operation.X25519, Operation.SIGN) if op in facts.formats]
    questions = [job(Operation.IDENTIFY), Job([_UNKNOWN_OPERATION], 1)]
    for operation in operations:
        questions += [job(operation, *[0] * facts.formats[operation].operands), with_secret(operation, 2)]

    def history(secret_job: Job, cut: int | None) -> tuple[int, object]:
        """The job's cycles, and all that the ports show after it."""
        simulator = Simulator(netlist)
        simulator.exchange(loading, patience=_PATIENCE)
        answers = simulator.exchange([secret_job], patience=_PATIENCE, abandon_after=cut)
        if cut is not None:
            simulator.reset()
        seen: list[object] = []
        for _ in range(_IDLE_CYCLES):
            seen += [simulator.get("o__payload"), simulator.get("o__valid")]
            simulator.tick()
        try:
            later = questions + loading + questions if loading and cut is not None else questions
            seen += simulator.exchange(later, patience=_PATIENCE, blank=True)
        except StreamError as error:
            seen.append(str(error))
        return answers[0].cycles if answers else 0, seen

    for operation in operations:
        jobs = [with_secret(operation, secret) for secret in (random.randrange(2, curve.n - 1), curve.n - 1)]
        (cycles, first), (_, second) = (history(secret_job, None) for secret_job in jobs)
        if first != second:
            return f"a finished {operation.name}"
        words = facts.formats[operation].words
        for cut in (3 * words + 4, cycles // 2, cycles - 2):
            if history(jobs[0], cut)[1] != history(jobs[1], cut)[1]:
                return f"a reset in cycle {cut} of {operation.name}"
    return None
