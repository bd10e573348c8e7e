"""What `init` pins of machines, SONAMEs, exports and hardening, and what it leaves open."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.fixtures.workspace import FUNCTION, audit, broken_rules, cli, cxx_lib, exe, lib, write


def init(*arguments):
    return cli("init", *arguments, status=0).stdout


def foreign_lib(path):
    data = bytearray(lib(path, FUNCTION, "-nostdlib").read_bytes())
    data[18] = 183 if data[18] == 62 else 62  # e_machine: x86-64 and AArch64 swap
    write(path, bytes(data))


@pytest.mark.slow
def test_another_machine_fails():
    text = init(lib("d/a.so", FUNCTION, "-nostdlib").parent)
    foreign_lib("d/b.so")
    assert "known-machines" in broken_rules(audit(text, "d"))


@pytest.mark.slow
def test_each_directory_keeps_its_machine():
    for name in ("a.node", "b.node"):
        lib(f"d/own/{name}", FUNCTION, "-nostdlib")
        foreign_lib(f"d/other/{name}")
    text = init("d")
    assert audit(text, "d").exit_code == 0
    shutil.copy("d/own/a.node", "d/other/c.node")
    assert any(rule.startswith("machine-") for rule in broken_rules(audit(text, "d")))


@pytest.mark.slow
def test_machines_that_no_path_tells_apart_are_said_to_be_open():
    lib("one/a.so", FUNCTION, "-nostdlib")
    foreign_lib("two/a.so")
    text = init("one", "two")
    assert "Which of the machines is right for 2 files" in text
    assert audit(text, "one", "two").exit_code == 0


@pytest.mark.parametrize(
    ("old", "new", "passes"),
    [
        (("liba.so.1", "liba.so.1"), ("liba.so.2", "liba.so.2"), True),
        (("liba.so.1.2", "liba.so.1"), ("liba.so.2.0", "liba.so.2"), True),
        (("liba-1.2.so", "liba-1.2.so"), ("liba-1.3.so", "liba-1.3.so"), True),
        (("liba-1.5.6-3.so",) * 2, ("liba-1.5.7-1.so",) * 2, True),
        (("liba-0123abcd.so.1",) * 2, ("liba-4567cdef.so.1",) * 2, True),
        (("m.cpython-311-x.so",) * 2, ("m.cpython-312-x.so",) * 2, True),
        (("liba.so.1", "liba.so.1"), ("liba.so.1", "liba.so.2"), False),
        (("liba.so", "liba.so.1"), ("liba.so", "liba.so.2"), True),
        (("liba.so.1.2", "liba.so.1"), ("liba.so.1.3", "liba-extra.so"), False),
        (("liba-1.2.so", "liba.so"), ("liba-1.3.so", "liba-extra.so"), False),
    ],
)
@pytest.mark.slow
def test_sonames(old, new, passes):
    for directory, (name, soname) in (("old", old), ("new", new)):
        lib(f"{directory}/{name}", soname=soname)
        lib(f"{directory}/liba-extra.so")
    text = init("old")
    assert "waivers" not in text
    assert audit(text, "new").exit_code == (0 if passes else 1)


@pytest.mark.slow
def test_a_lost_soname_fails():
    text = init(lib("d/liba.so.1").parent)
    exe("d/liba.so.1", FUNCTION, "-shared", "-fPIC")
    assert broken_rules(audit(text, "d")) == {"soname-liba"}


@pytest.mark.slow
def test_many_sonames_share_one_rule():
    library = lib("liba.so")
    for number in range(51):
        write(f"d/{number}/liba.so", library.read_bytes())
    text = init("d")
    assert "Which library has which SONAME" in text
    lib("d/7/liba.so", soname="libb.so")
    assert broken_rules(audit(text, "d")) == {"known-sonames"}


@pytest.mark.slow
def test_a_new_dlopen_name_fails():
    source = 'void *dlopen(const char *, int); void *f(void) { return dlopen("%s", 1); }'
    text = init(lib("d/a.so", source % "libone.so.1").parent)
    lib("d/a.so", source % "libtwo.so.1")
    assert broken_rules(audit(text, "d")) == {"known-dlopen-names"}


@pytest.mark.parametrize(("call", "state"), [("strcpy(o, s)", "unknown"), ("*o = *s", "n/a")])
@pytest.mark.slow
def test_fortify_is_not_lost_with_its_last_call(call, state):
    source = "#include <string.h>\nchar g[8]; void f(char *o, char *s) { %s; }"
    flags = "-O2", "-D_FORTIFY_SOURCE=2"
    text = init(lib("old/a.so", source % "strcpy(g, s)", *flags).parent)
    lib("new/a.so", source % call, *flags)
    assert "fortify" in text and audit(text, "new").exit_code == 0
    done = cli("diff", "old", "new", "-f", "json", "--fail-on", "high", status=0)
    (change,) = [c for c in json.loads(done.stdout)["changes"] if c["subject"] == "fortify"]
    assert (change["change"], change["detail"]) == ("changed", f"pass -> {state}")


@pytest.mark.slow
def test_export_lists():
    lib("d/liba-1.0.so", "int a, b;")
    lib("d/liba-extra.so", "int c;")
    lib("d/sub/liba-1.0.so", "static int d;")
    text = init("d", "--exports", Path("abi").absolute())
    assert os.getcwd() not in text
    assert Path("abi/liba.txt").read_text().splitlines()[1:] == ["a", "b"]
    assert audit(text, "d").exit_code == 0
    lib("d/liba-1.0.so", "int a, e;")
    assert {finding.subject for finding in audit(text, "d").findings} == {"b", "e"}
    assert audit(init("d", "--exports", "abi"), "d").exit_code == 0


@pytest.mark.slow
def test_export_lists_leave_out_template_instances():
    source = "template <class T> T twice(T n) { return 2 * n; } int f(int n) { return twice(n); }"
    text = init(cxx_lib("d/a.so", source, "-O0").parent, "--exports", "abi")
    assert audit(text, cxx_lib("d/a.so", source, "-O2").parent).exit_code == 0
    cxx_lib("d/a.so", source + "void g() {}", "-O2")
    assert broken_rules(audit(text, "d")) == {"exports-a"}


@pytest.mark.slow
def test_odd_exports_stay_text():
    odd = [b"*", b"file:/x", b"a #b", b"$(x)", b"a@b", b"a::b", b"a\nb", b"\xfe", b"re:.", b"a "]
    names = [f"name_{number}_".encode() for number in range(len(odd))]
    data = lib("a.so", "".join(f"int {name.decode()};" for name in names)).read_bytes()
    for name, text in zip(names, odd, strict=True):
        data = data.replace(name, text.ljust(len(name), b"\0"))
    write("d/..$(x) *.so", data)
    text = init("d", "--exports", "a $(b)")
    assert os.listdir("a $(b)") == ["x.txt"]
    assert audit(text, "d").exit_code == 0
    lib("d/..$(x) *.so", "int other;", soname="a.so")
    assert len(audit(text, "d").findings) == len(odd) + 1


@pytest.mark.parametrize("is_link", [False, True])
@pytest.mark.slow
def test_only_an_export_list_is_overwritten(is_link):
    lib("d/a.so")
    lib("d/b.so")
    notes = write("abi/notes" if is_link else "abi/b.txt", "mine")
    if is_link:
        os.symlink("notes", "abi/b.txt")
    done = cli("init", "d", "--exports", "abi", status=2)
    assert "abi/b.txt" in done.stderr and not done.stdout
    assert notes.read_text() == "mine" and not os.path.exists("abi/a.txt")


@pytest.mark.slow
def test_a_directory_that_cannot_be_used():
    lib("d/a.so")
    cli("init", "d", "--exports", "", status=2)
    assert "not written" in cli("init", "d", "--exports", write("file", ""), status=3).stderr
