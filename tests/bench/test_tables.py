import csv
import io

import pytest

from amaranth_ecc.bench.metrics import format_figure
from amaranth_ecc.bench.tables import to_csv, to_latex, to_markdown


def test_csv_keeps_numbers_whole_and_formulas_inert():
    text = to_csv(["name", "value"], [['a,"b"\nc', -1.23456789], ["=1+1", None]])
    assert list(csv.reader(io.StringIO(text)))[1:] == [['a,"b"\nc', "-1.23456789"], ["'=1+1", ""]]


def test_latex_escapes_text_and_aligns_numbers_right():
    lines = to_latex(["name", "Time (µs)"], [["\\input{x}_&%\n\ny", 1234.5]]).splitlines()
    assert lines[0] == r"\begin{tabular}{lr}"
    assert lines[2] == r"name & Time ($\mu$s) \\"
    assert lines[4] == r"\textbackslash{}input\{x\}\_\&\% y & 1,234 \\"


def test_markdown_keeps_a_row_on_one_line():
    assert to_markdown(["a", "b"], [["x|y\nz", 2]]) == "| a | b |\n| --- | --: |\n| x\\|y z | 2 |\n"


@pytest.mark.parametrize(
    ("value", "text"),
    [(None, "–"), (0, "0"), (12345.6, "12,346"), (171.26, "171.3"), (4.2, "4.20"), (0.00012345, "0.000123")],
)
def test_figures_keep_three_digits(value, text):
    assert format_figure(value) == text
