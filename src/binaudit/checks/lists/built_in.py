"""Every built-in list, by its name, in the order that `explain` and `inspect` show."""

from binaudit.checks.lists import go, gpu, identity, initializers, layout, linkage, symbols
from binaudit.checks.lists.compiler_flags import COMPILER_FLAGS

_ALL = (
    symbols.IMPORTS,
    symbols.EXPORTS,
    symbols.SYMBOLS,
    symbols.CALLS,
    initializers.INITIALIZERS,
    linkage.NEEDED,
    linkage.DLOPEN,
    linkage.ALSO_LOADED,
    linkage.SEARCH_PATH,
    linkage.RUNPATH,
    linkage.RPATH,
    linkage.SONAME,
    linkage.INTERPRETER,
    identity.BUILD_ID,
    identity.ABI_TAG,
    identity.MACHINE,
    identity.OS,
    identity.KIND,
    linkage.FLAGS,
    layout.SEGMENTS,
    layout.SECTIONS,
    layout.SECTION_PERMISSIONS,
    layout.STRINGS,
    COMPILER_FLAGS,
    gpu.GPU,
    gpu.KERNELS,
    go.GO,
)

LISTS = {file_list.name: file_list for file_list in _ALL}
