"""Coverage-guided fuzzing of binaudit's own parsers. Anything but a clear refusal is a fault.

pip install atheris
python -m fuzz.fuzz TARGET -max_total_time=600
The targets are listed in tests/fixtures/parsers.py.
"""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["binaudit"], enable_loader_override=False):
    import binaudit.elf.go.function_table  # noqa: F401  # or it is loaded too late to be traced
    from tests.fixtures import parsers

from binaudit.errors import BinauditError


def main():
    parse, seeds = parsers.TARGETS[sys.argv[1]]
    faults = Path("build/fuzz").resolve()
    faults.mkdir(parents=True, exist_ok=True)
    os.chdir(tempfile.mkdtemp(dir=faults))
    os.mkdir("corpus")
    for number, seed in enumerate(seeds()):
        Path("corpus", str(number)).write_bytes(seed)

    def one_input(data):
        with contextlib.suppress(BinauditError):
            parse(data)

    options = [
        "corpus",
        "-timeout=20",
        "-rss_limit_mb=2048",
        f"-artifact_prefix={faults}/{sys.argv[1]}-",
    ]
    atheris.Setup([sys.argv[0], *options, *sys.argv[2:]], one_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
