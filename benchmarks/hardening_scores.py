"""Scores binaudit and both checksecs on programs whose hardening is known from their flags."""

import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir

import pytest

import binaudit
from benchmarks.measure import WORK, heading, peer, row
from tests.fixtures.matrix import BUILDERS, TOOLCHAINS, c_programs, grade
from tests.fixtures.workspace import run

WRONG_GRADES = ("wrong pass", "wrong fail")
GRADES = ("right", "undecided", *WRONG_GRADES)


def state(present):
    if present is None:
        return "unknown"
    return "pass" if present else "fail"


def from_checksec(*, relro, pie, nx, canary, fortify):
    """It has one field for RELRO and binding, which says nothing of binding without RELRO."""
    answers = {
        "pie": pie,
        "nx": nx,
        "relro": relro != "no",
        "bind_now": {"full": True, "partial": False}.get(relro),
        "canary": canary,
        "fortify": fortify,
    }
    return {feature: state(present) for feature, present in answers.items()}


def ask_binaudit(paths):
    return {file.path: file.hardening for file in binaudit.inspect(paths)}


def ask_shell_checksec(paths):
    def ask_about(path):
        output = run(shutil.which("checksec"), "--output=json", f"--file={path}").stdout
        (found,) = json.loads(output).values()
        return from_checksec(
            relro=found["relro"],
            pie={"yes": True, "no": False}.get(found["pie"]),
            nx=found["nx"] == "yes",
            canary=found["canary"] == "yes",
            fortify=found["fortify_source"] == "yes",
        )

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(paths, pool.map(ask_about, paths), strict=True))


def ask_python_checksec(paths):
    output = run(peer("checksec"), "--json", *paths).stdout
    answers = {}
    for path, found in json.loads(output).items():
        answers[os.path.relpath(path)] = from_checksec(
            relro=found["relro"].lower(),
            pie={"PIE": True, "No": False}.get(found["pie"]),
            nx=found["nx"],
            canary=found["canary"],
            fortify=found["fortify_source"],
        )
    return answers


def build_programs():
    """What is true of each program's features, by its path."""
    truths = {}
    for name, build in BUILDERS.items():
        try:
            truths |= build()
        except pytest.skip.Exception as reason:
            print(f"left out {name}: {reason}")
    return truths


def score(tool, answers, truths):
    unanswered = truths.keys() - answers.keys()
    if unanswered:
        print(f"{tool} gave no answer for {len(unanswered)} files")
    counts = Counter()
    wrong = Counter()
    for path, features in truths.items():
        for feature, truth in features.items():
            result = grade(truth, answers.get(path, {}).get(feature))
            counts[result] += 1
            if result in WRONG_GRADES:
                wrong[feature] += 1
    by_feature = ", ".join(f"{feature} {count}" for feature, count in wrong.most_common())
    row(tool, *(counts[name] for name in GRADES), by_feature)


def score_recorded_canary():
    """The C programs again, with their flags recorded in a section that survives `strip`."""
    truths = {}
    for name in TOOLCHAINS:
        flag = "-frecord-command-line" if "clang" in name else "-frecord-gcc-switches"
        try:
            built = c_programs(name, flag)
        except pytest.skip.Exception as reason:
            print(f"left out {name}: {reason}")
            continue
        truths |= {path: {"canary": truth["canary"]} for path, truth in built.items()}
    heading("Canary, flags recorded", *map(str.capitalize, GRADES), "Wrong answers by feature")
    score("binaudit", ask_binaudit(list(truths)), truths)


def main():
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as scratch, chdir(scratch):
        score_recorded_canary()
    if "--only-recorded" in sys.argv:
        return
    tools = {"binaudit": ask_binaudit}
    if shutil.which("checksec"):
        tools["checksec"] = ask_shell_checksec
    tools["checksec.py"] = ask_python_checksec
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        os.chdir(scratch)
        truths = build_programs()
        print(f"{len(truths)} files, {sum(map(len, truths.values()))} questions")
        heading("Tool", *map(str.capitalize, GRADES), "Wrong answers by feature")
        for tool, ask in tools.items():
            score(tool, ask(list(truths)), truths)


if __name__ == "__main__":
    main()
