"""The README and the docs: their links lead somewhere, and their examples work."""

import ast
import re
import shlex
from pathlib import Path

import pytest
import typer

import amaranth_ecc
from amaranth_ecc.bench.sweep import plan
from amaranth_ecc.cli.main import application, main

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)

# Other commands route, serve or need the reader's own files and board. Their own tests run them.
SELF_CONTAINED = {"list", "run", "verify", "audit", "results", "reproduce", "export", "site"}
READERS_OWN = re.compile(
    r"/dev/|://|--port|--stale|\.(py|v|pem|der|json)\b|\b(serve|submit|build|benchmark|emulate)\("
)
QUICK_CURVES = {None, "toy-16", "toy-k23"}


def blocks(*languages):
    for page in PAGES:
        for language, code in FENCE.findall(page.read_text(encoding="utf-8")):
            if language in languages:
                yield page, code


def commands():
    """The arguments of each example of the command. A synopsis, with its DESIGN or […], is none."""
    lines = [
        line for _, code in blocks("sh", "console", "") for line in code.replace("\\\n", "").splitlines()
    ]
    found = (re.search(r"(?:^|\$ |&& )amaranth-ecc +([^&|>#]*)", line) for line in lines)
    return sorted({match[1].strip() for match in found if match and not re.search(r"DESIGN|[\[…]", match[1])})


def curve_of(command):
    return match[1] if (match := re.search(r"--curve (\S+)", command)) else None


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCE.sub("", page.read_text(encoding="utf-8"))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [
        page.name for page in PAGES[1:] if f"({page.relative_to(CHECKOUT).as_posix()}" not in readme
    ] == []


@pytest.mark.parametrize("command", commands())
def test_a_command_has_real_options_designs_curves_and_devices(command, tmp_path, monkeypatch):
    name, *arguments = shlex.split(command)
    monkeypatch.chdir(tmp_path)
    for message in (argument for argument in arguments if argument.endswith(".txt")):
        Path(message).touch()
    given = typer.main.get_command(application([name])).commands[name].make_context(name, arguments).params

    def names(*keys):
        values = [given.get(key) or () for key in keys]
        flat = [text for value in values for text in ([value] if isinstance(value, str) else value)]
        return [text for text in flat if "*" not in text and not READERS_OWN.search(text)]

    assert plan(names("design", "designs"), names("curve", "curves"), names("device", "devices"), 1)


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(command, marks=() if curve_of(command) in QUICK_CURVES else pytest.mark.slow)
        for command in commands()
        if command.split()[0] in SELF_CONTAINED and not READERS_OWN.search(command)
    ],
)
def test_a_self_contained_command_succeeds(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(command)) == 0


@pytest.mark.parametrize("code", [pytest.param(code, id=page.name) for page, code in blocks("python")])
def test_python_runs_or_if_it_needs_more_at_least_imports(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = ast.parse(code)
    if READERS_OWN.search(code):
        program.body = [line for line in program.body if isinstance(line, ast.Import | ast.ImportFrom)]
        for name in re.findall(r"\bamaranth_ecc\.(\w+)\(", code):
            assert callable(getattr(amaranth_ecc, name))
    exec(compile(program, "example", "exec"), {"__name__": "example"})
