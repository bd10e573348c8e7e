import os

import pytest

from tests.fixtures.published import Unavailable, fetch

pytest.register_assert_rewrite("tests.fixtures.workspace")


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Each test runs in an empty directory that is a repository's root."""
    home = tmp_path / "w"
    (home / ".git").mkdir(parents=True)
    monkeypatch.chdir(home)
    for name in ("NO_COLOR", "FORCE_COLOR", "LD_LIBRARY_PATH", "LD_RUN_PATH"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def published():
    """Fetches a wheel, or skips. `make test` leaves these out; BINAUDIT_TEST_PUBLISHED=1 runs them."""

    def get(*arguments):
        if not os.environ.get("BINAUDIT_TEST_PUBLISHED"):
            pytest.skip("downloads published wheels; set BINAUDIT_TEST_PUBLISHED=1")
        try:
            return fetch(*arguments)
        except Unavailable as reason:
            pytest.skip(str(reason))

    return get
