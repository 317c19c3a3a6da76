"""The token that submitting needs."""

import os
import secrets
import tempfile
from pathlib import Path

from filelock import FileLock

from amaranth_ecc.errors import UsageError
from amaranth_ecc.toolchain.cache import home

VARIABLE = "AMARANTH_ECC_TOKEN"


def token_path() -> Path:
    return home() / "token"


def chosen_token() -> str | None:
    """The token that the user has set in the environment."""
    return os.environ.get(VARIABLE, "").strip() or None


def saved_token() -> str | None:
    """The token that `serve` made on this machine."""
    path = token_path()
    return path.read_text(encoding="utf-8-sig").strip() or None if path.exists() else None


def server_token() -> str:
    """The chosen token, or else the saved one, which is made on first use and only its owner can read."""
    with FileLock(f"{token_path()}.lock"):
        if not (token := chosen_token() or saved_token()):
            token = secrets.token_urlsafe(32)
            with tempfile.NamedTemporaryFile("w", dir=home(), delete=False) as file:
                file.write(f"{token}\n")
            os.replace(file.name, token_path())
    return checked(token)


def checked(token: str) -> str:
    if not (token.isascii() and token.isprintable() and token):
        raise UsageError("A token is one line of ASCII characters")
    return token
