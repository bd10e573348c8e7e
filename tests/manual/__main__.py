"""`python -m tests.manual [PAGE...]` rewrites the manual's outputs and generated parts in place."""

import sys
from pathlib import Path

from tests.manual.generated import with_generated_parts
from tests.manual.pages import PAGES, name_of, run_examples, with_outputs

for page in [Path(argument).resolve() for argument in sys.argv[1:]] or PAGES:
    results = run_examples(page)
    old = page.read_text()
    new = with_generated_parts(with_outputs(old, results), page)
    if new != old:
        page.write_text(new)
        print(f"rewrote {name_of(page)}")
    if new.count("...") < old.count("..."):
        print("  a `...` no longer matched; put it back if that part varies")
