"""``reproduce``: a paper's table beside our measurements."""

from typing import Annotated

import typer

from amaranth_ecc.cli.common import JsonOption, print_json

PaperArgument = Annotated[
    str,
    typer.Argument(
        metavar="PAPER",
        help="javeed2023, abdulhadi2020, li2021, hossain2019 or hossain2017",
        show_default=False,
    ),
]


def reproduce(paper: PaperArgument, as_json: JsonOption = False) -> None:
    """Print a paper's table beside our measurements of the same designs."""
    from amaranth_ecc.bench.paper_tables import as_text
    from amaranth_ecc.bench.reproduce import reproduce as compare

    comparisons = compare(paper)
    if as_json:
        print_json(comparison.model_dump(mode="json") for comparison in comparisons)
    else:
        print(as_text(paper, comparisons))
