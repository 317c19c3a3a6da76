"""The ``amaranth-ecc`` command: finds the subcommand, and turns errors into one line and an exit status."""

import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from amaranth_ecc.errors import DesignError, UsageError

# Each is a Typer function in a module of this package, which imports what it needs only when it is called.
COMMANDS = {
    "demo": "measuring:demo",
    "list": "designs:list_designs",
    "run": "designs:run",
    "verify": "designs:verify",
    "bench": "measuring:bench",
    "results": "measuring:results",
    "reproduce": "reproduce:reproduce",
    "regenerate": "measuring:regenerate",
    "audit": "audit:audit",
    "build": "deploy:build",
    "emulate": "deploy:emulate",
    "export": "deploy:export",
    "ecdh": "keys:ecdh",
    "sign": "keys:sign",
    "verify-signature": "keys:verify_signature",
    "serve": "dashboard:serve",
    "site": "dashboard:site",
    "submit": "dashboard:submit",
}


def application(names: Sequence[str] = tuple(COMMANDS)) -> typer.Typer:
    """The Typer application with these commands."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(help="Elliptic-curve hardware for open FPGA toolchains: verified, measured and compared.")(
        lambda: None
    )
    for name in names:
        module, _, function = COMMANDS[name].partition(":")
        app.command(name)(getattr(import_module(f"amaranth_ecc.cli.{module}"), function))
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 when done, 1 when a design or signature failed, 2 for a wrong call."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    app = application(arguments[:1]) if arguments and arguments[0] in COMMANDS else application()
    progress = logging.getLogger("amaranth_ecc")
    handler = logging.StreamHandler(sys.stderr)
    progress.addHandler(handler)
    progress.setLevel(logging.INFO)
    try:
        status = app(arguments or ["--help"], prog_name="amaranth-ecc", standalone_mode=False)
        sys.stdout.flush()
        return status or 0
    except UsageError as error:
        return _fail(str(error), 2)
    except DesignError as error:
        return _fail(str(error), 1)
    except (KeyboardInterrupt, typer.Abort):
        return _fail("Interrupted", 130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it ends.
        return 141
    except OSError as error:
        wrong_path = (
            FileNotFoundError | FileExistsError | IsADirectoryError | NotADirectoryError | PermissionError
        )
        place = f": {error.filename}" if error.filename else ""
        return _fail(f"{error.strerror or error}{place}", 2 if isinstance(error, wrong_path) else 1)
    except typer.TyperException as error:
        return _fail(error.format_message(), error.exit_code)
    finally:
        progress.removeHandler(handler)


def _fail(message: str, status: int) -> int:
    print("error:", *message.split(), file=sys.stderr)
    return status
