"""The first of the scenarios that `python -m tests.loader.verdicts` runs."""

import pytest

from tests.loader.verdicts.building import DRIVERS, Builder
from tests.loader.verdicts.comparing import compare

SCENARIOS = 60


@pytest.mark.parametrize("libc", DRIVERS)
@pytest.mark.slow
def test_the_verdict_is_the_real_loaders(libc, workspace):
    results = list(compare(libc, range(SCENARIOS), Builder(workspace / "parts"), workspace))
    assert not [str(result) for result in results if result.is_wrong]
    verdicts = [result.verdict for result in results]
    assert min(verdicts.count("pass"), verdicts.count("fail")) > SCENARIOS // 5


@pytest.mark.parametrize(
    ("libc", "seed", "feature"),
    [
        ("glibc", 167, "other_libc(None getgid)"),
        ("glibc", 1300, "other_libc(None getgid)"),
        ("musl", 110, "packed_relocations(libx0.so)"),
        ("musl", 180, "edited_needs(--remove-needed libx1.so)"),
        ("musl", 224, "other_libc(glibc gnu_get_libc_release)"),
        ("musl", 342, "replaced(program)"),
        ("musl", 1042, "other_libc(glibc getgid)"),
    ],
)
@pytest.mark.slow
def test_a_scenario_that_was_once_misjudged(libc, seed, feature, workspace):
    results = list(compare(libc, [seed], Builder(workspace / "parts"), workspace))
    assert feature in results[0].labels
    assert not [str(result) for result in results if result.is_wrong]
