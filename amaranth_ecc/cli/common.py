"""Arguments that several commands share."""

import json
from collections.abc import Iterable
from typing import Annotated

import typer

DesignArgument = Annotated[
    str, typer.Argument(metavar="DESIGN", help="NAME, NAME:key=value,… or file.py:Class", show_default=False)
]
CurveOption = Annotated[
    str, typer.Option("--curve", metavar="C", help="A curve's name, or a file of its parameters.")
]
PortOption = Annotated[
    str | None, typer.Option("--port", metavar="SERIAL", help="Use the board on this serial port.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON list and nothing else.")]


def print_json(items: Iterable[object]) -> None:
    """Print a JSON list, one item a line."""
    print("[" + ",".join(f"\n{json.dumps(item)}" for item in items) + "\n]")
