"""Regenerate the table of manylinux and musllinux tags from the installed auditwheel.

pip install auditwheel && python scripts/generate_platform_tags.py
"""

import json
from collections.abc import Iterator
from importlib import metadata, resources
from pathlib import Path

TABLE = Path(__file__).resolve().parents[1] / "src/binaudit/loader/platform_tags.json"


def auditwheel_policies() -> Iterator[dict]:
    directory = resources.files("auditwheel") / "policy"
    for name in ("manylinux-policy.json", "musllinux-policy.json"):
        for policy in json.loads((directory / name).read_text()):
            if policy["name"] != "linux":  # it promises nothing
                yield policy


def table_row(policy: dict) -> dict:
    """Lists become words in one string, which keeps the table short and quick to load."""
    absent_symbols = {}
    for library, names in policy["blacklist"].items():
        absent_symbols[library] = " ".join(sorted(names))

    versions = {}
    for machine, families in policy["symbol_versions"].items():
        versions[machine] = {family: " ".join(numbers) for family, numbers in families.items()}

    return {
        "aliases": policy["aliases"],
        "libraries": " ".join(sorted(policy["lib_whitelist"])),
        "absent_symbols": absent_symbols,
        "versions": versions,
    }


def build() -> dict:
    version = metadata.version("auditwheel")
    return {
        "credit": f"Facts from the policies of auditwheel {version} (pypa/auditwheel, MIT licence)",
        "generated_by": "scripts/generate_platform_tags.py",
        "tags": {policy["name"]: table_row(policy) for policy in auditwheel_policies()},
    }


if __name__ == "__main__":
    TABLE.write_text(json.dumps(build(), indent=1, sort_keys=True) + "\n")
