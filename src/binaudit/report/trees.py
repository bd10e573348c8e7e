"""The output of `tree`."""

from collections.abc import Iterator, Sequence

from binaudit.commands.dependencies import Branch, Tree
from binaudit.model.location import Location
from binaudit.report.escape import printable
from binaudit.report.terminal import Colour, Style, lines_to_text


def trees_text(trees: Sequence[Tree], style: Style) -> str:
    return "\n".join(lines_to_text(_tree(tree, style)) for tree in trees)


def _tree(tree: Tree, style: Style) -> Iterator[str]:
    heading = style.paint(printable(str(tree.location)), Colour.BOLD)
    if not tree.branches:
        yield f"{heading} ({tree.kind}, loads nothing)"
        return
    yield heading
    for branch in tree.branches:
        for line in _branch(branch, tree.location, style):
            yield "    " * branch.depth + line


def _branch(branch: Branch, root: Location, style: Style) -> Iterator[str]:
    need = branch.dependency
    name = printable(need.name)
    if branch.is_opened:
        name += " (dlopen)"
    if need.state == "bundled":
        assert need.location is not None
        file = printable(need.location.seen_from(root.archive))
        how = style.paint(f"[{printable(branch.reason[0])}]", Colour.DIM)
        yield f"{name} => {file}  {how}"
        return
    if need.state == "system":
        how = style.paint(f"[from the machine: {printable(branch.reason[0])}]", Colour.DIM)
        yield f"{name}  {how}"
        return
    if branch.is_opened:  # many such names are optional, so a miss is no alarm
        yield f"{name}  {style.paint('[not found in the bundle]', Colour.DIM)}"
        return
    if need.state == "missing":
        yield f"{name}  {style.paint('NOT FOUND', Colour.RED)}"
    else:
        yield f"{name}  {style.paint('UNKNOWN', Colour.YELLOW)}"
    for clause in branch.reason:
        yield f"  {printable(clause)}"
