"""Advice that several checks give."""

FROM_ELSEWHERE = (
    "If another package ships it, add --with PACKAGE. "
    "If users must supply it, list it under 'host' "
    "(for a built-in policy, in the variable host_libraries)."
)
OLDER_SYSTEM = (
    "Build on an older system, such as a manylinux image, or stop using the symbols named."
)
NO_SECTION_HEADERS = ("the file has no section headers", "check it before they are removed")
