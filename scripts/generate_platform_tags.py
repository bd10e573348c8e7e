"""Regenerate the table of manylinux and musllinux tags from the installed auditwheel.

pip install auditwheel && python scripts/generate_platform_tags.py
"""

import json
from importlib import metadata, resources
from pathlib import Path

TABLE = Path(__file__).resolve().parents[1] / "src/binaudit/loader/platform_tags.json"


def build() -> dict:
    tags = {}
    for file in ("manylinux-policy.json", "musllinux-policy.json"):
        for policy in json.loads((resources.files("auditwheel") / "policy" / file).read_text()):
            if policy["name"] != "linux":
                tags[policy["name"]] = {
                    "aliases": policy["aliases"],
                    "libraries": " ".join(sorted(policy["lib_whitelist"])),
                    "absent_symbols": {
                        lib: " ".join(sorted(names)) for lib, names in policy["blacklist"].items()
                    },
                    "versions": {
                        machine: {
                            family: " ".join(versions) for family, versions in families.items()
                        }
                        for machine, families in policy["symbol_versions"].items()
                    },
                }
    credit = f"Facts from the policies of auditwheel {metadata.version('auditwheel')} (pypa/auditwheel, MIT licence)"
    return {"credit": credit, "generated_by": "scripts/generate_platform_tags.py", "tags": tags}


if __name__ == "__main__":
    TABLE.write_text(json.dumps(build(), indent=1, sort_keys=True) + "\n")
