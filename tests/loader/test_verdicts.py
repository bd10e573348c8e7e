"""The first of the scenarios that `python -m tests.loader.verdicts` runs."""

import pytest

from tests.loader.verdicts.building import DRIVERS, Builder
from tests.loader.verdicts.comparing import compare

SCENARIOS = 60


@pytest.mark.parametrize("libc", DRIVERS)
def test_the_verdict_is_the_real_loaders(libc, workspace):
    results = list(compare(libc, range(SCENARIOS), Builder(workspace / "parts"), workspace))
    assert not [str(result) for result in results if result.is_wrong]
    verdicts = [result.verdict for result in results]
    assert min(verdicts.count("pass"), verdicts.count("fail")) > SCENARIOS // 5
