"""Ten times the input makes at most twelve times the calls, in the benchmark's own rows."""

import cProfile
import pstats

import pytest

from benchmarks import measure, scaling
from binaudit import api
from binaudit.engine import session


def run_here(work, *, large, small, **_):
    return [(task, work(task)) for task in (*large, *small)]


def calls(arguments):
    _, _, policy, path, *option = map(str, arguments)
    options = {option[0].removeprefix("--"): option[1:]} if option else {}
    with cProfile.Profile() as profile:
        report = api.audit([path], api.load_policy(policy), **options)
    assert report.complete and not any(map(report.blocks, report.findings))
    return pstats.Stats(profile).total_calls


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prepare", "count"),
    [
        (scaling.libraries_under_abi, 40),
        (scaling.rule_for_each_file, 15),
        (scaling.waivers, 40),
    ],
)
def test_calls_grow_as_the_input_does(prepare, count, monkeypatch, workspace):
    monkeypatch.setattr(measure, "WORK", workspace)
    monkeypatch.setattr(session, "run_in_groups", run_here)
    calls(prepare(1))  # imports
    assert calls(prepare(10 * count)) <= 12 * calls(prepare(count))
