"""The formats of `check`. Each is a module here, imported only when it is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from binaudit.errors import UsageError, suggest
from binaudit.report.terminal import Style

if TYPE_CHECKING:  # `--help` lists the formats, and should not wait for the model
    from binaudit.model.results import Report

# The module of each format. It has a function `render`, which is a `Renderer`.
FORMATS = {
    "text": "text",
    "json": "json_report",
    "sarif": "sarif",
    "junit": "junit",
    "gitlab": "gitlab",
    "github": "github",
    "markdown": "markdown",
    "html": "html",
    "sh": "sh",
}


@dataclass(frozen=True, kw_only=True)
class Rendering:
    text: str
    warning: str = ""  # results were left out of a report that a program reads


Renderer = Callable[["Report", Style], Rendering]


def renderer(name: str) -> Renderer:
    if name not in FORMATS:
        raise UsageError(f"there is no format '{name}'; {suggest(name, FORMATS)}")
    render: Renderer = import_module(f"binaudit.report.{FORMATS[name]}").render
    return render
