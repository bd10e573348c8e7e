"""The HTML report in a real browser, at 1,000 files."""

import os
from pathlib import Path

import pytest

from tests.fixtures.devices import cuda_code
from tests.fixtures.workspace import FUNCTION, ORIGIN, cli, lib, program, write

HOSTILE = "/<img src=x onerror=document.title='owned'></script>"
QUIET = "--no-first-run --disable-background-networking --disable-component-update"
QUIET += " --disable-sync --disable-quic"


@pytest.fixture
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in (
        "--headless",
        "--disable-gpu",
        *QUIET.split(),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver


@pytest.mark.slow
def test_the_page_filters_draws_and_runs_no_name(browser):
    core = lib("d/libcore.so", cuda_code("sm_80", "sm_90"), lib("sdk/libgone.so"), ORIGIN)
    data = lib("d/m0.so", FUNCTION, core, ORIGIN).read_bytes()
    for number in range(1, 998):
        write(f"d/m{number}.so", data)
    lib("d/odd.so", "int g;", "-Xlinker", "-rpath", "-Xlinker", HOSTILE)
    write(
        "binaudit.yaml",
        "extends: relocatable\nrules: [{id: tidy, severity: warning, exports: {deny: f}}]",
    )
    cli("check", "d", "-f", "html", "-o", "report.html", status=1)
    browser.get(Path("report.html").absolute().as_uri())

    def visible(table):
        return browser.execute_script(
            f"return [...{table}.tBodies[0].rows].filter(r => !r.hidden).map(r => r.innerText)"
        )

    assert (
        browser.find_element("id", "verdict").text.startswith("FAILED")
        and browser.title == "binaudit: fail"
    )
    assert "998 files" in browser.find_elements("css selector", ".block")[-1].text
    browser.find_element("css selector", "#every-finding summary").click()
    assert (len(visible("findings")), len(visible("matrix")), len(visible("targets"))) == (
        1000,
        1001,
        2,
    )
    browser.find_element("css selector", "[data-table=findings] select").send_keys("error")
    assert len(visible("findings")) == 2
    browser.find_element("css selector", "[data-table=findings] input").send_keys("onerror")
    (row,) = visible("findings")
    assert HOSTILE in row and not browser.find_elements("tag name", "img")
    boxes = [box.text for box in browser.find_elements("css selector", "svg text")]
    assert boxes == ["998 files", "libcore.so", "libgone.so"]
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
