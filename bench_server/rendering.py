"""What every page has in common: its templates, its links and the downloads of its tables."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import jinja2
from amaranth_ecc.bench_server import looks
from amaranth_ecc.bench_server.downloads import FORMATS, Table
from amaranth_ecc.bench_server.links import Argument, Links
from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from amaranth_ecc.bench import published
from amaranth_ecc.bench.metrics import METRICS, format_figure
from amaranth_ecc.bench.store import Store
from amaranth_ecc.errors import unknown
from amaranth_ecc.model.catalogue import curve_label


def _command(*arguments: object) -> Markup:
    """A command line that is safe to paste, and that wraps between its words and not at their hyphens."""
    words = ["amaranth-ecc", *(shlex.quote(str(argument)) for argument in arguments)]
    return Markup(" ").join(Markup('<span class="word">{}</span>').format(word) for word in words)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("amaranth_ecc.web"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"figure": format_figure, "colour": looks.colour, "curve": curve_label}
_TEMPLATES.filters["family"] = looks.family
_GLOBALS: dict[str, Any] = {
    "FORMATS": FORMATS,
    "KINDS": looks.KINDS,
    "METRICS": METRICS,
    "PAPER_CAVEAT": published.PAPER_CAVEAT,
    "PEER_CAVEAT": published.PEER_CAVEAT,
    "STATUSES": looks.STATUSES,
    "command": _command,
}
_TEMPLATES.globals.update(_GLOBALS)


def compile_templates() -> None:
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)


@dataclass(frozen=True)
class Visit:
    """One request for a page."""

    request: Request

    @property
    def store(self) -> Store:
        return self.request.app.state.store

    @property
    def link(self) -> Links:
        return self.request.app.state.links

    def again(self, /, **changes: Argument) -> str:
        """The link to this very view, with some arguments changed."""
        query = self.request.query_params
        kept = {key: values if len(values := query.getlist(key)) > 1 else values[0] for key in query}
        return self.link(self.request.url.path, **{**kept, **changes})

    def page(
        self, template: str, tables: Mapping[str, Callable[[], Table]] | None = None, **context: Any
    ) -> Response:
        """The page, or the one of its ``tables`` that the argument ``download`` names."""
        if tables is not None and (wanted := self.request.query_params.get("download")):
            files = {f"{name}.{suffix}": table for name, table in tables.items() for suffix in FORMATS}
            if wanted not in files:
                raise unknown("download", wanted, files)
            return files[wanted]().file(wanted)
        return HTMLResponse(
            _TEMPLATES.get_template(template).render(link=self.link, again=self.again, **context)
        )


ThisVisit = Annotated[Visit, Depends(Visit)]
