"""The generated C driver, compiled for this machine, on the simulated Wishbone peripheral."""

import ctypes
import hashlib
import os
import random
import subprocess
import sys
from collections import Counter

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils, x25519

from amaranth_ecc.bus.registers import ADDRESS_BITS, CONTROL, REPLY, REQUEST
from amaranth_ecc.bus.wishbone import WishbonePeripheral
from amaranth_ecc.catalog import resolve
from amaranth_ecc.deploy.export import export
from amaranth_ecc.model import ecdsa
from amaranth_ecc.model.catalogue import find_curve
from amaranth_ecc.protocol import Operation
from amaranth_ecc.sim.simulator import Simulator
from amaranth_ecc.toolchain.netlist import elaborate

OK, INFINITY, INVALID, WRONG_DEVICE, NO_RANDOMNESS, BUS_FAULT = 0, 1, 2, 16, 17, 18
CURVE = find_curve("toy-p251")  # n = 269: two bytes, and barely more than half of all draws are in range.
Access = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_int, ctypes.c_uint32, ctypes.c_uint32)
Random = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
Wait = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
SHIM = """
#include <stdint.h>
typedef uint32_t (*access)(int, uint32_t, uint32_t);
#define ECC_READ(base, offset) ((access)(base))(0, offset, 0)
#define ECC_WRITE(base, offset, word) ((access)(base))(1, offset, word)
#include "ecc.c"
"""


class Device(ctypes.Structure):
    _fields_ = [("base", Access), ("random_bytes", Random), ("wait", Wait), ("context", ctypes.c_void_p)]


class Rig:
    def __init__(self, design, curve, folder):
        export(design, curve, folder, bus="wishbone")
        (folder / "shim.c").write_text(SHIM)
        flags = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
        subprocess.run(
            [sys.executable, "-m", "ziglang", "cc", *flags, "shim.c", "-o", "ecc.so"], cwd=folder, check=True
        )
        self.library = ctypes.CDLL(str(folder / "ecc.so"))
        self.simulator = Simulator(
            elaborate(WishbonePeripheral(resolve(design).build(find_curve(curve), "xc7")))
        )
        self.restart()

    def restart(self):
        self.simulator.reset()
        self.draws, self.written, self.watch = iter(lambda: None, 0), [], lambda: None
        self.device = Device(Access(self.access), Random(self.random_bytes), Wait(self.wait))
        assert self.call("init") == OK

    def access(self, write, offset, word, sel=15):
        self.watch()
        if write and offset == REQUEST.offset:
            self.written.append(word)
        for port, value in {
            "adr": offset // 4,
            "we": write,
            "dat_w": word,
            "sel": sel,
            "cyc": 1,
            "stb": 1,
        }.items():
            self.simulator.set(f"wb__{port}", value)
        self.simulator.tick()
        found = self.simulator.get("wb__dat_r")
        self.simulator.tick()
        self.simulator.set("wb__stb", 0)
        return found

    def wait(self, context):
        if self.simulator.tick_until("irq", 1, 5_000_000) is None:
            os.abort()  # The driver would wait for ever, and no exception crosses C.

    def random_bytes(self, context, buffer, length):
        """The next of `draws`: a number, `None` for real randomness, or a failure once they run out."""
        self.buffer, draw = (buffer, length), next(self.draws, False)
        if draw is not False:
            ctypes.memmove(buffer, os.urandom(length) if draw is None else draw.to_bytes(length), length)
        return draw is False

    def call(self, function, *arguments):
        arguments = [ctypes.c_size_t(value) if isinstance(value, int) else value for value in arguments]
        return getattr(self.library, f"ecc_{function}")(ctypes.byref(self.device), *arguments)

    def ask(self, function, *arguments, sizes):
        """Call a function whose last arguments are outputs. They start out dirty."""
        outputs = [ctypes.create_string_buffer(b"\xa5" * size, size) for size in sizes]
        return self.call(function, *arguments, *outputs), *(output.raw for output in outputs)


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    return Rig("compact:ecdsa=true", CURVE.name, tmp_path_factory.mktemp("driver"))


@pytest.fixture
def rig(shared_rig):
    shared_rig.restart()
    return shared_rig


def times_g(k):
    return bytes(CURVE.multiply(k, CURVE.g))


def test_multiply_and_ecdh(rig):
    assert rig.ask("multiply", (260).to_bytes(2), times_g(1), sizes=[2]) == (OK, times_g(260))
    assert rig.ask("ecdh", (7).to_bytes(2), times_g(9), sizes=[1]) == (OK, times_g(63)[:1])
    assert rig.ask("ecdh", bytes(2), times_g(9), sizes=[1]) == (INFINITY, bytes(1))
    assert rig.ask("ecdh", (7).to_bytes(2), bytes([255, 1]), sizes=[1]) == (INVALID, bytes(1))


def test_every_scalar_is_equally_likely(rig):
    generator, keys = random.Random(1), Counter()
    rig.draws = iter([generator.getrandbits(7) << 9 | draw for draw in range(512)])
    while (outcome := rig.ask("generate_key", sizes=[2, 2]))[0] == OK:
        keys[int.from_bytes(outcome[1])] += 1
    assert keys == Counter(range(1, CURVE.n))
    assert outcome == (NO_RANDOMNESS, bytes(2), bytes(2))


@pytest.mark.parametrize("length", [0, 1, 2, 32])
def test_signatures_use_the_first_draw_in_range_and_the_hashs_leftmost_bits(rig, length):
    key, digest = 202, hashlib.sha256(b"message").digest()[:length]
    rig.draws = iter([0, CURVE.n, 511, 258])
    r, s = ecdsa.sign(CURVE, key, int(("".join(f"{byte:08b}" for byte in digest) or "0")[:9], 2), 258)
    signature = r.to_bytes(2) + s.to_bytes(2)
    assert rig.ask("sign", key.to_bytes(2), digest, length, sizes=[4]) == (OK, signature)
    assert rig.call("verify", times_g(key), digest, length, signature) == OK
    assert rig.call("verify", times_g(key + 1), digest, length, signature) == INVALID


def test_a_nonce_that_the_core_refuses_is_replaced(rig):
    refused = next(k for k in range(1, CURVE.n) if ecdsa.sign(CURVE, 5, 3, k) is None)
    rig.draws = iter([refused, 77])
    r, s = ecdsa.sign(CURVE, 5, 3, 77)
    assert rig.ask("sign", (5).to_bytes(2), b"\3", 1, sizes=[4]) == (OK, r.to_bytes(2) + s.to_bytes(2))


def test_signing_wipes_the_nonce(rig):
    seen = []
    rig.draws, rig.buffer = iter([258]), None
    rig.watch = lambda: rig.buffer and seen.append(ctypes.string_at(*rig.buffer))
    assert rig.ask("sign", (5).to_bytes(2), b"\3", 1, sizes=[4])[0] == OK
    assert (seen[0], seen[-1]) == ((258).to_bytes(2), bytes(2))


def test_nothing_is_signed_with_a_bad_key_or_generator(rig):
    rig.written.clear()
    assert rig.ask("sign", CURVE.n.to_bytes(2), b"\3", 1, sizes=[4]) == (INVALID, bytes(4))
    for draws in ([], [0] * 1000):
        rig.draws = iter(draws)
        assert rig.ask("sign", (5).to_bytes(2), b"\3", 1, sizes=[4]) == (NO_RANDOMNESS, bytes(4))
    rig.device.random_bytes = Random()
    assert rig.ask("sign", (5).to_bytes(2), b"\3", 1, sizes=[4]) == (NO_RANDOMNESS, bytes(4))
    assert rig.written == []


def test_no_register_depends_on_a_key_or_a_nonce(rig):
    def dump():
        return [rig.access(0, 4 * address, 0) for address in range(1 << ADDRESS_BITS)]

    def transcript(key, nonce):
        rig.restart()
        seen = []
        for word in (Operation.SIGN, key, nonce):
            rig.access(1, REQUEST.offset, word)
            seen += [dump() for _ in range(20)]
        rig.access(1, CONTROL.offset, 1 << CONTROL.bit("RESET"))
        return [*seen, dump(), rig.call("init"), rig.ask("multiply", bytes([0, 2]), times_g(1), sizes=[2])]

    assert transcript(1, 2) == transcript(0x10C, 0xF3)


@pytest.mark.parametrize(
    "slip",
    [(0, REPLY.offset, 0), (1, REQUEST.offset, 1, 1), (1, REQUEST.offset, 1)],
    ids=["early", "narrow", "abandoned"],
)
def test_a_lost_word_or_an_abandoned_job_is_an_error_until_the_next_init(rig, slip):
    rig.access(*slip)
    assert rig.ask("multiply", bytes([0, 2]), times_g(1), sizes=[2]) == (BUS_FAULT, bytes(2))
    assert rig.call("init") == OK
    rig.device.wait = Wait()
    assert rig.ask("multiply", bytes([0, 2]), times_g(1), sizes=[2]) == (OK, times_g(2))


def test_another_device_is_noticed(rig):
    rig.device.base = Access(lambda *_: 0)
    assert rig.call("init") == WRONG_DEVICE


@pytest.mark.slow
def test_openssl_accepts_a_loadable_cores_p256_key_and_signature(tmp_path):
    rig = Rig("compact:ecdsa=true,modulus=loadable", "P-256", tmp_path)
    _, private, public = rig.ask("generate_key", sizes=[32, 64])
    status, signature = rig.ask("sign", private, hashlib.sha512(b"message").digest(), 64, sizes=[64])
    assert status == OK
    key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), b"\4" + public)
    encoded = utils.encode_dss_signature(int.from_bytes(signature[:32]), int.from_bytes(signature[32:]))
    key.verify(encoded, b"message", ec.ECDSA(hashes.SHA512()))


@pytest.mark.slow
def test_x25519_agrees_with_openssl(tmp_path):
    rig, peer = Rig("compact", "curve25519", tmp_path), x25519.X25519PrivateKey.generate()
    _, private, public = rig.ask("x25519_generate_key", sizes=[32, 32])
    shared = peer.exchange(x25519.X25519PublicKey.from_public_bytes(public))
    assert rig.ask("x25519", private, peer.public_key().public_bytes_raw(), sizes=[32]) == (OK, shared)
    assert rig.ask("x25519", private, bytes(32), sizes=[32]) == (INVALID, bytes(32))
