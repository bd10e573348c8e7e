"""A list of one's own for binaudit."""


def compilers(binary):
    """The compilers that signed the section .comment, as `GCC: (GNU) 13.2.1`.

    The linker keeps the signature of every object, so this also shows a static library that was
    built elsewhere. Some linkers add their own. The list is empty if the section was removed.
    """
    section = binary.get_section(".comment")
    if section is None:
        return []
    text = bytes(section.content).decode(errors="replace")
    return [signature for signature in text.split("\0") if signature]
