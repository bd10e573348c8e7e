"""The parts of a page that come from the source: `<!-- generated: NAME -->` to `<!-- end -->`."""

import re

PART = re.compile(r"(?ms)^(<!-- generated: (\w+) -->\n).*?^(<!-- end -->)$")

# Each takes the page's path, and returns Markdown.
GENERATORS = {}


def with_generated_parts(text, page):
    return PART.sub(lambda part: f"{part[1]}{GENERATORS[part[2]](page)}\n{part[3]}", text)
