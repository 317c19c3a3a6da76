"""Keys and signatures, exchanged with the ``openssl`` command and with `cryptography`."""

import shutil
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, x25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from hypothesis import given, settings
from hypothesis import strategies as st

from amaranth_ecc import DesignError, UsageError, ecdh, open_core, public_key, sign, verify_signature
from amaranth_ecc.cli.main import main
from amaranth_ecc.host.keys import Key, load_key, parse_key
from amaranth_ecc.model.catalogue import CURVES
from amaranth_ecc.protocol import Operation

SECRET = 0x1234567890ABCDEF1234567890ABCDEF1234567890ABCDEF1234567890ABCDEF
KEY = ec.derive_private_key(SECRET, ec.SECP256R1())


@pytest.fixture
def openssl(tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl command")
    monkeypatch.chdir(tmp_path)
    Path("message").write_bytes(b"attack at dawn\r\n")
    return lambda line: subprocess.run(["openssl", *line.split()], capture_output=True, check=True).stdout


@pytest.fixture
def make_key(openssl):
    def make(name, curve="prime256v1"):
        kind = "genpkey -algorithm x25519" if curve == "x25519" else f"ecparam -genkey -name {curve}"
        openssl(f"{kind} -out {name}.pem")
        openssl(f"pkey -in {name}.pem -pubout -out {name}.pub")

    return make


def command(line):
    return main(line.split())


@pytest.mark.parametrize(
    ("design", "curve"),
    [
        ("compact", "prime256v1"),
        ("compact", "x25519"),
        ("gf2-compact", "sect233k1"),
        ("javeed2023", "brainpoolP256t1"),
        ("javeed2023", "secp224k1 -param_enc explicit"),
    ],
)
def test_ecdh_agrees_with_openssl(design, curve, openssl, make_key):
    make_key("ours", curve), make_key("theirs", curve)
    Path("secret").write_text("an older file, which anyone can read")
    assert command(f"ecdh {design} --key ours.pem --peer theirs.pub -o secret") == 0
    assert Path("secret").read_bytes() == openssl("pkeyutl -derive -inkey theirs.pem -peerkey ours.pub")
    assert Path("secret").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("option", "algorithm"), [("", "sha256"), ("--hash SHA-512", "sha512"), ("--hash sha3-224", "sha3-224")]
)
def test_signatures_go_both_ways(option, algorithm, openssl, make_key, capsys):
    make_key("key")
    assert command(f"sign compact --key key.pem -o ours.sig message {option}") == 0
    assert b"Verified OK" in openssl(f"dgst -{algorithm} -verify key.pub -signature ours.sig message")

    openssl(f"dgst -{algorithm} -sign key.pem -out theirs.sig message")
    check = f"verify-signature compact --key key.pub message {option} --signature"
    assert command(f"{check} theirs.sig") == 0
    Path("longer.sig").write_bytes(Path("theirs.sig").read_bytes() + b"\0")
    assert command(f"{check} longer.sig") == 1
    Path("message").write_bytes(b"attack at dusk\r\n")
    assert command(f"{check} theirs.sig") == 1
    assert f"{load_key('key.pem').secret:x}" not in "".join(capsys.readouterr())


@pytest.mark.parametrize("name", [name for name in CURVES if name.startswith(("sec", "brainpool"))])
def test_every_standard_curve_is_read_with_a_compressed_point(name, openssl, make_key):
    make_key("key", name)
    key = load_key("key.pem")
    assert key.curve.name == name
    assert key.curve.multiply(key.secret, key.curve.g) == key.point
    assert parse_key(openssl("ec -in key.pem -pubout -conv_form compressed")) == Key(key.curve, key.point)


def test_every_form_of_a_key_file_is_read(openssl, make_key):
    make_key("key")
    key, pem = load_key("key.pem"), Path("key.pem").read_bytes()
    for line in ("pkey", "pkey -outform der", "pkcs8 -topk8 -nocrypt -outform der", "ec -param_enc explicit"):
        assert parse_key(openssl(f"{line} -in key.pem")) == key
    assert parse_key(b"\xef\xbb\xbfMy key\r\n" + pem.replace(b"\n", b"\r\n")) == key
    assert parse_key(openssl("ec -in key.pem -no_public")) == Key(key.curve, None, key.secret)
    for line in ("pkey -aes256", "ec -aes256", "pkcs8 -topk8 -outform der"):
        locked = openssl(f"{line} -in key.pem -passout pass:sesame")
        assert parse_key(locked, b"sesame") == key
        for password, reason in [(None, "encrypted"), (b"barley", "password is wrong")]:
            with pytest.raises(UsageError, match=reason):
                parse_key(locked, password)


def test_an_encrypted_key_takes_its_password_from_the_environment(openssl, make_key, monkeypatch, capsys):
    make_key("key")
    openssl("pkey -aes256 -in key.pem -passout pass:sesame -out locked.pem")
    assert command("ecdh compact --key locked.pem --peer key.pub -o secret") == 2
    assert "AMARANTH_ECC_PASSWORD" in capsys.readouterr().err
    monkeypatch.setenv("AMARANTH_ECC_PASSWORD", "sesame")
    assert command("ecdh compact --key locked.pem --peer key.pub -o secret") == 0


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("ecdh compact --key key.pub --peer key.pub -o out", "a private one is needed"),
        ("ecdh compact --key key.pem --peer other.pub -o out", "peer's is on secp384r1"),
        ("ecdh compact --key key.pem --peer bent.der -o out", "not a valid point"),
        ("ecdh compact --key key.pem --peer message -o out", "not an elliptic-curve or X25519 key"),
        ("ecdh compact --key edwards.pem --peer key.pub -o out", "not an elliptic-curve or X25519 key"),
        ("ecdh compact --key missing.pem --peer key.pub -o out", "missing.pem"),
        ("ecdh compact --key key.pem --peer key.pub -o key.pem", "would overwrite"),
        ("ecdh compact --key key.pem --peer key.pub -o nowhere/out", "no such folder"),
        ("ecdh javeed2023:as_published=true --key key.pem --peer key.pub -o out", "as_published"),
        ("ecdh gf2-compact --key toy.pem --peer toy.pub -o out", "no security"),
        ("ecdh gf2-compact --key key.pem --peer key.pub -o out", "binary curves"),
        ("ecdh booth4 --key key.pem --peer key.pub -o out", "needs a processor"),
        ("sign javeed2023 --key key.pem -o out message", "has no ECDSA"),
        ("sign compact --key montgomery.pem -o out message", "cannot sign"),
        ("sign compact --key key.pem -o out --hash sha265 message", "did you mean"),
        ("sign compact --key key.pem -o message message", "would overwrite"),
    ],
)
def test_a_wrong_call_is_one_line_and_writes_nothing(line, reason, openssl, make_key, capsys):
    (
        make_key("key"),
        make_key("other", "secp384r1"),
        make_key("toy", "sect113r1"),
        make_key("montgomery", "x25519"),
    )
    openssl("genpkey -algorithm ed25519 -out edwards.pem")
    der = openssl("pkey -in key.pem -pubout -outform der")
    Path("bent.der").write_bytes(der[:-1] + bytes([der[-1] ^ 1]))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert command(line) == 2
    assert reason in capsys.readouterr().err.splitlines()[-1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_key_objects_go_in_and_come_out():
    other = ec.generate_private_key(ec.SECP256R1())
    assert ecdh("compact", KEY, other.public_key()) == other.exchange(ec.ECDH(), KEY.public_key())
    assert public_key("compact", KEY) == KEY.public_key()
    ours, theirs = x25519.X25519PrivateKey.generate(), x25519.X25519PrivateKey.generate()
    assert ecdh("compact", ours, theirs.public_key()) == theirs.exchange(public_key("compact", ours))
    with pytest.raises(UsageError, match="not a valid point"):
        ecdh("compact", ours, x25519.X25519PublicKey.from_public_bytes(bytes(32)))


def test_nonces_are_fresh_unless_asked_otherwise():
    core = open_core("compact:ecdsa=true", "P-256")
    first, second = sign(core, KEY, b"hello"), sign(core, KEY, b"hello")
    assert first != second
    KEY.public_key().verify(first, b"hello", ec.ECDSA(hashes.SHA256()))
    assert verify_signature(core, KEY.public_key(), second, b"hello")
    theirs = KEY.sign(b"hello", ec.ECDSA(hashes.SHA256(), deterministic_signing=True))
    assert sign(core, KEY, b"hello", deterministic=True) == theirs


def test_a_faulty_signature_is_withheld(monkeypatch):
    core = open_core("compact:ecdsa=true", "P-256")
    execute = core.execute

    def glitched(operation, operands):
        reply = execute(operation, operands)
        reply.results[-1] ^= operation == Operation.SIGN
        return reply

    monkeypatch.setattr(core, "execute", glitched)
    with pytest.raises(DesignError, match="withheld"):
        sign(core, KEY, b"hello")


def test_no_secret_is_in_a_repr_or_an_error():
    assert str(SECRET) not in repr(load_key(KEY))
    product = open_core("compact", "P-256").multiply(SECRET)
    assert str(product.point.x) not in repr(product)
    pem = KEY.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    for text in (pem, pem.decode()):
        with pytest.raises(UsageError) as error:
            load_key(text)
        assert "BEGIN" not in str(error.value)


@settings(max_examples=500)
@given(
    st.sampled_from([PrivateFormat.PKCS8, PrivateFormat.TraditionalOpenSSL]),
    st.integers(0, 140),
    st.integers(0, 3),
    st.binary(max_size=3),
)
def test_a_damaged_key_file_is_a_key_or_a_usage_error(form, at, cut, patch):
    der = KEY.private_bytes(Encoding.DER, form, NoEncryption())
    try:
        key = parse_key(der[:at] + patch + der[at + cut :])
    except UsageError:
        return
    assert 0 < key.secret < key.curve.n
