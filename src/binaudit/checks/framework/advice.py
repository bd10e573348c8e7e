"""Advice that several checks give."""

FROM_ELSEWHERE = (
    "If another package ships it, add --with PACKAGE. "
    "If users supply it, pass --var host_libraries=NAME ('host' in a rule of your own)."
)
PRELOADED = "pass --var preloaded_libraries=SONAME ('preloaded' in a rule of your own)."
OLDER_SYSTEM = (
    "Build on an older system, such as a manylinux image, or stop using the symbols named."
)
NO_SECTION_HEADERS = ("the file has no section headers", "check it before they are removed")
# It is dropped from a finding whose place in the source is known.
TRACE_SYMBOL = "; linking with -Wl,--trace-symbol=NAME shows which object does"
