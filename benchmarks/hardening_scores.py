"""Scores binaudit and both checksecs on programs whose hardening is known from their flags."""

import json
import os
import shutil
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import binaudit
from benchmarks.measure import WORK, peer, row
from tests.fixtures.matrix import BUILDERS, grade
from tests.fixtures.workspace import run

GRADES = ("right", "undecided", "wrong pass", "wrong fail")


def state(value):
    return "unknown" if value is None else "pass" if value else "fail"


def from_checksec(relro, pie, nx, canary, fortify):
    """It has one field for RELRO and binding, which says nothing of binding where there is no RELRO."""
    bind_now = {"full": True, "partial": False}.get(relro)
    answers = {
        "pie": pie,
        "nx": nx,
        "relro": relro != "no",
        "bind_now": bind_now,
        "canary": canary,
        "fortify": fortify,
    }
    return {feature: state(value) for feature, value in answers.items()}


def shell_checksec(paths):
    def one(path):
        (found,) = json.loads(
            run(shutil.which("checksec"), "--output=json", f"--file={path}").stdout
        ).values()
        yes = (found[key] == "yes" for key in ("nx", "canary", "fortify_source"))
        return from_checksec(found["relro"], {"yes": True, "no": False}.get(found["pie"]), *yes)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(paths, pool.map(one, paths), strict=True))


def python_checksec(paths):
    return {
        os.path.relpath(path): from_checksec(
            found["relro"].lower(),
            {"PIE": True, "No": False}.get(found["pie"]),
            *(found[key] for key in ("nx", "canary", "fortify_source")),
        )
        for path, found in json.loads(run(peer("checksec"), "--json", *paths).stdout).items()
    }


def main():
    WORK.mkdir(parents=True, exist_ok=True)
    tools = {
        "binaudit": lambda paths: {file.path: file.hardening for file in binaudit.inspect(paths)}
    }
    tools |= {"checksec": shell_checksec} if shutil.which("checksec") else {}
    tools |= {"checksec.py": python_checksec}
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        os.chdir(scratch)
        truths = {}
        for name, build in BUILDERS.items():
            try:
                truths |= build()
            except pytest.skip.Exception as reason:
                print(f"left out {name}: {reason}")
        print(f"{len(truths)} files, {sum(map(len, truths.values()))} questions")
        row("Tool", *map(str.capitalize, GRADES), "Wrong answers by feature")
        row(*["---"] * 6)
        for tool, answer in tools.items():
            answers = answer(list(truths))
            if unanswered := truths.keys() - answers.keys():
                print(f"{tool} gave no answer for {len(unanswered)} files")
            graded = [
                (feature, grade(truth, answers.get(path, {}).get(feature)))
                for path, features in truths.items()
                for feature, truth in features.items()
            ]
            counts = Counter(result for _, result in graded)
            wrong = Counter(feature for feature, result in graded if result.startswith("wrong"))
            row(
                tool,
                *(counts[name] for name in GRADES),
                ", ".join(f"{f} {n}" for f, n in wrong.most_common()),
            )


if __name__ == "__main__":
    main()
