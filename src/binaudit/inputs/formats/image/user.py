"""The user as whom an image starts, and the files that are closed to that user."""

from collections.abc import Iterator

from binaudit.inputs.formats.image.merge import FileSystem
from binaudit.inputs.members import Member
from binaudit.inputs.package import User

_READ, _EXECUTE = 4, 1
_LARGEST_TABLE = 1 << 20


def find_user(setting: str, files: FileSystem) -> User | None:
    """`setting` is `user` or `user:group`, each a name or a number. None stands for root."""
    name, _, group = setting.partition(":")
    account = _row(files, "/etc/passwd", name or "0")
    uid = _number(name or "0")
    if uid is None and account:
        uid = _number(account[2])
    if uid is None:
        return User(name=name, fault=f"the user '{name}' is not in /etc/passwd")

    groups = _groups(group, account, files)
    if groups is None:
        return User(name=name, fault=f"the group '{group}' is not in /etc/group")
    if uid == 0:
        return None
    closed = [path for path, member in files.walk() if _is_closed(member, uid, groups)]
    return User(name=name, closed=frozenset(closed))


def _groups(group: str, account: list[str] | None, files: FileSystem) -> set[int | None] | None:
    if _number(group) is not None:
        return {_number(group)}
    if group:
        row = _row(files, "/etc/group", group)
        return {_number(row[2])} if row else None
    if account is None:
        return {0}
    groups = {_number(account[3])}
    for row in _rows(files, "/etc/group"):
        if account[0] in row[3].split(","):
            groups.add(_number(row[2]))
    return groups


def _is_closed(member: Member, uid: int, groups: set[int | None]) -> bool:
    """A directory that the user cannot enter, or a file that the user cannot read or start."""
    if member.access is None:
        return False
    owner, group, mode = member.access
    granted = mode
    if owner == uid:
        granted = mode >> 6
    elif group in groups:
        granted = mode >> 3
    if member.type == "directory":
        return not granted & _EXECUTE
    return not granted & _READ or bool(mode & 0o111 and not granted & _EXECUTE)


def _number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) <= 10 else None


def _row(files: FileSystem, path: str, key: str) -> list[str] | None:
    return next((row for row in _rows(files, path) if key in (row[0], row[2])), None)


def _rows(files: FileSystem, path: str) -> Iterator[list[str]]:
    member = files.file_at(path)
    if member is None or member.source is None or member.size > _LARGEST_TABLE:
        return
    for line in b"".join(member.source.pieces()).decode(errors="replace").splitlines():
        yield [*line.strip().split(":"), "", "", ""]
