"""The formats of `check`. Each is a module here with a function `render_NAME`, imported when it is asked for."""

from collections.abc import Callable
from importlib import import_module

from binaudit.errors import UsageError, suggest
from binaudit.model.results import Report

FORMATS = {
    "text": "text",
    "json": "json_report",
    "sarif": "sarif",
    "junit": "junit",
    "gitlab": "gitlab",
    "github": "github",
    "markdown": "markdown",
    "html": "html",
}
ILLUSTRATED = ("html",)  # these show each file's dependencies and device targets


def renderer(name: str) -> Callable[[Report], str]:
    if name not in FORMATS:
        raise UsageError(f"there is no format '{name}'; {suggest(name, FORMATS)}")
    render: Callable[[Report], str] = getattr(
        import_module(f"binaudit.report.{FORMATS[name]}"), f"render_{name}"
    )
    return render
