import os
import signal

import pytest

from tests.fixtures.published import Unavailable, fetch

pytest.register_assert_rewrite("tests.fixtures.workspace")

# A shell's background job ignores Ctrl-C, and so would the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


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
    if not os.environ.get("BINAUDIT_TEST_ONLINE"):
        pytest.skip("needs the package index; set BINAUDIT_TEST_ONLINE=1")


@pytest.fixture
def published(online):
    """Fetches a wheel, or skips."""

    def get(*arguments):
        try:
            return fetch(*arguments)
        except Unavailable as reason:
            pytest.skip(str(reason))

    return get
