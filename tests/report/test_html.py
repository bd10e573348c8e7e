"""What the HTML page says. test_browser.py covers how it behaves."""

import json
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest

import binaudit
from binaudit.model.graph import Graph
from binaudit.report.formats import FORMATS
from tests.fixtures.workspace import FUNCTION, ORIGIN, audit, check, cli, lib, tar_of, write


class Page(HTMLParser):
    """The rows of each table by its id, and the labels in the graph."""

    def __init__(self, report):
        super().__init__()
        self.tables = {}
        self.labels = []
        self._texts = None
        self.feed(binaudit.render(report, "html"))

    def handle_starttag(self, tag, attrs):
        if tag == "table":
            self._rows = self.tables[dict(attrs)["id"]] = []
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th", "text"):
            self._texts = self.labels if tag == "text" else self._rows[-1]
            self._texts.append("")

    def handle_endtag(self, tag):
        if tag in ("td", "th", "text"):
            self._texts = None

    def handle_data(self, data):
        if self._texts is not None:
            self._texts[-1] += data


def test_a_bundle_fails_with_its_own_files_only():
    lib("d/a.so")
    lib("t/b.so", FUNCTION, lib("sdk/libgone.so"))
    tar_of("d!b.tgz", "t")
    matrix = Page(audit("rules: [{id: r, resolves: true}]", "d", "d!b.tgz")).tables["matrix"]
    assert ["d", "pass"] in matrix and ["d!b.tgz", "fail"] in matrix


def test_the_graph_is_read_once_and_the_page_says_what_it_lacks():
    reads = []

    def read_graph():
        reads.append("read")
        return Graph(unread=2)

    report = replace(check("loadable: true", lib("a.so")), read_graph=read_graph)
    for format in FORMATS.keys() - {"html"}:
        binaudit.render(report, format)
    assert reads == []
    page = binaudit.render(report, "html")
    assert reads == ["read"]
    assert "2 checked files that could not be read again" in page
    assert "No file needs more" not in page


def test_the_api_s_page_has_its_graph():
    lib("d/app.so", FUNCTION, lib("d/lib<i>.so", FUNCTION, lib("sdk/libgone.so")), ORIGIN)
    page = Page(check("loadable: true", "d"))
    assert page.labels == ["app.so", "lib<i>.so", "libgone.so"]
    assert [row[0] for row in page.tables["dependencies"]] == ["File", "d/app.so", "d/lib<i>.so"]


@pytest.mark.slow
def test_no_format_changes_the_exit_code_or_the_json_report():
    """The graph reads a named file's neighbours, which this policy does not."""
    write("d/libcut.so", lib("d/a.so").read_bytes()[:900])
    write("binaudit.yaml", "rules: [{id: r, exports: {deny: bad}}]")
    alone = cli("check", "d/a.so", "-f", "json", status=0).stdout
    reports = [f"--report={format}:out/{format}" for format in FORMATS]
    with_all = cli("check", "d/a.so", "-f", "json", *reports, status=0).stdout
    assert json.loads(with_all) == json.loads(alone)
    assert "<h1" in Path("out/html").read_text()
