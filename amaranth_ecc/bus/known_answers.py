"""Requests whose replies the reference model knows: the power-up test and the exported testbenches."""

from dataclasses import dataclass
from hashlib import shake_128

from amaranth_ecc.errors import UsageError
from amaranth_ecc.interfaces import Processor
from amaranth_ecc.model import ecdsa
from amaranth_ecc.model.x25519 import x25519
from amaranth_ecc.protocol import Format, Operation, Status

PATIENCE = 200_000_000  # Cycles: well above the slowest core's slowest operation.


@dataclass(frozen=True)
class KnownAnswer:
    name: str
    request: list[int]
    reply: list[int]


def require_contract(core: Processor) -> None:
    """Refuse a core that validates nothing and whose results only its own Python can read."""
    if core.as_published:
        raise UsageError(
            "An as_published core is only for comparison with its paper; leave that parameter out"
        )


def power_up_test(core: Processor) -> list[KnownAnswer]:
    """One scalar multiplication, after loading the curve if the core needs that."""
    require_contract(core)
    curve, answers = core.curve, list[KnownAnswer]()
    if core.loadable:
        answers.append(_answer(core, "load the curve", Operation.LOAD_CURVE, core.curve_operands(curve), []))
    if Operation.MULTIPLY in core.formats:
        k = _scalar(core, "k")
        product = curve.multiply(k, curve.g) or ()
        answers.append(_answer(core, "kG", Operation.MULTIPLY, [k, *curve.g], [*product]))
    else:
        secret = shake_128(b"k").digest(32)
        public = x25519(secret, curve.g.x.to_bytes(32, "little"))
        k, u = (int.from_bytes(number, "little") for number in (secret, public))
        answers.append(_answer(core, "X25519", Operation.X25519, [k, curve.g.x], [u]))
    return answers


def full_test(core: Processor) -> list[KnownAnswer]:
    """The power-up test, an input that must be refused, and ECDSA if the core has it."""
    curve, answers = core.curve, power_up_test(core)
    answers.insert(0, _answer(core, "identify", Operation.IDENTIFY, [], [core.identity]))
    if Operation.MULTIPLY in core.formats:
        answers.append(_answer(core, "k = n is refused", Operation.MULTIPLY, [curve.n, *curve.g], None))
    else:
        answers.append(_answer(core, "u = 0 is refused", Operation.X25519, [1, 0], None))
    if Operation.SIGN in core.formats:
        key, digest = _scalar(core, "key"), _scalar(core, "hash")
        nonces = (_scalar(core, f"nonce {i}") for i in range(100))
        nonce, signature = next((k, found) for k in nonces if (found := ecdsa.sign(curve, key, digest, k)))
        public = curve.multiply(key, curve.g) or ()
        answers.append(_answer(core, "sign", Operation.SIGN, [key, nonce, digest], [*signature]))
        answers.append(_answer(core, "verify", Operation.VERIFY, [*public, digest, *signature], []))
    return answers


def _scalar(core: Processor, label: str) -> int:
    """An arbitrary but repeatable number from 1 to n − 1."""
    return int.from_bytes(shake_128(label.encode()).digest(80)) % (core.curve.n - 1) + 1


def _answer(
    core: Processor, name: str, operation: Operation, operands: list[int], results: list[int] | None
) -> KnownAnswer:
    """With no ``results``, the reply is ``INVALID``."""
    layout = core.formats[operation]
    status = Status.INVALID if results is None else Status.OK
    # Results lie in a reply as operands lie in a request.
    mirrored = Format(operands=layout.results, results=0, bits=layout.bits)
    _, *words = mirrored.request(operation, results or [0] * layout.results)
    return KnownAnswer(name, layout.request(operation, operands), [int(status), *words])
