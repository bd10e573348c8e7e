import signal

import pytest

from tests.fixtures.architecture import RULED_OUT
from tests.fixtures.published import Unavailable, fetch

pytest.register_assert_rewrite("tests.fixtures.workspace", "tests.gates.small_releases")

# A shell's background job ignores Ctrl-C, and so would the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips",
        action="store_true",
        help="fail a test that would skip, unless this machine's architecture rules it out",
    )


@pytest.hookimpl(tryfirst=True)  # before -m looks at the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if "online" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return refuse_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return refuse_skip((yield), collector.config)


def refuse_skip(report, config):
    if report.skipped and config.getoption("no_skips") and RULED_OUT not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"--no-skips: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Each test runs in an empty directory that is a repository's root."""
    home = tmp_path / "w"
    (home / ".git").mkdir(parents=True)
    monkeypatch.chdir(home)
    for name in ("NO_COLOR", "FORCE_COLOR", "LD_LIBRARY_PATH", "LD_RUN_PATH"):
        monkeypatch.delenv(name, raising=False)
    for name in ("GITHUB_WORKSPACE", "CI_PROJECT_DIR", "PRE_COMMIT", "PWD"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def online():
    """Marks a test that needs the package index."""


@pytest.fixture
def published(online):
    """Fetches a wheel, or skips."""

    def get(*arguments):
        try:
            return fetch(*arguments)
        except Unavailable as reason:
            pytest.skip(str(reason))

    return get
