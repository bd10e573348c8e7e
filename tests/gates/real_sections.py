"""Stand-ins for gates that ask what lies in a file's sections. `real_binaries` explains GATES."""

from tests.fixtures.workspace import FUNCTION, MAIN, exe, lib, obj, run, write


def onnxruntime_size(extra=""):
    return lib("libonnxruntime.so", FUNCTION + extra, "-s")


def chromium_initializers(sources=("iostream.cpp",), constructors=1):
    for name in sources:
        write(name, "int start(); static int value = start();")
    write("allowed.txt", "_GLOBAL__sub_I_iostream.cpp\n")
    write("start.cpp", "int start() { return 1; }")
    exe("out/chrome", MAIN, "start.cpp", *sources, cc="g++")
    functions = [
        f"__attribute__((constructor)) static void f{n}() {{}}" for n in range(constructors)
    ]
    lib("out/libchrome.so", FUNCTION + "".join(functions), "-s")
    return "out"


def cpython_smelly(static="", shared="", module=""):
    api = "int Py_Main(void) { return 0; } const int _Py_table = 1; int counter = 1; int zeroed;"
    lib("out/libpython3.13.so.1.0", api + shared)
    lib("out/Modules/_json.cpython-313.so", "int PyInit__json(void) { return 0; }" + module)
    run("ar", "rc", "out/libpython3.13.a", obj("main.o", api + static))
    return "out"


HIDDEN = '__attribute__((visibility("hidden"))) '

GATES = {
    "onnxruntime-size": (
        onnxruntime_size,
        ("section-sizes", {"extra": "const char table[9000] = {1};"}),
        ("section-sizes", {"extra": "char zeroed[9000];"}),
        ("", {"extra": "char zeroed[9000];", "vars": {"threshold": "20000"}}),
    ),
    "chromium-initializers": (
        chromium_initializers,
        ("listed-initializers", {"sources": ("iostream.cpp", "widget.cc")}),
        ("few-initializers", {"constructors": 3}),
        ("", {"constructors": 3, "vars": {"expected_count": "3"}}),
    ),
    "cpython-smelly": (
        cpython_smelly,
        ("static-library", {"static": FUNCTION}),
        ("static-library", {"static": HIDDEN + FUNCTION}),
        ("static-library", {"static": "const int table = 1;"}),
        ("", {"static": "static " + FUNCTION}),
        ("shared-libraries", {"shared": "const int table = 1;"}),
        ("shared-libraries", {"module": FUNCTION}),
        ("", {"module": HIDDEN + FUNCTION + "void *const pointer = &pointer;"}),
    ),
}
