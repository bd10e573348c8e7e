"""What the HTML page says. test_browser.py covers how it behaves."""

from dataclasses import replace

import binaudit
from binaudit.model.graph import Graph
from binaudit.report.formats import FORMATS
from tests.fixtures.workspace import check, lib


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
