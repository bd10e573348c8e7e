"""The reports for people tell each cause once, and let none hide another."""

import html
import json
import re
from dataclasses import replace

import pytest

import binaudit
from binaudit.model.findings import SourcePlace
from binaudit.report.formats import renderer
from binaudit.report.terminal import Style, wrapped
from tests.fixtures.workspace import FUNCTION, MAIN, audit, check, exe, lib, tar_of, write

FOR_PEOPLE = ["text", "markdown", "html"]


def shown(report, format="text", verbosity=0):
    """Of a page, the part above the full tables."""
    text = renderer(format)(report, Style(verbosity=verbosity)).text
    return html.unescape(text.partition("<h2>Rules</h2>")[0])


def copies(file, count):
    for number in range(count):
        write(f"d/plugin{number}.so", file.read_bytes())


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_many_files_hide_no_other_cause(format):
    copies(lib("m.so", FUNCTION, lib("sdk/libssl.so.3")), 60)
    lib("d/zlast.so", FUNCTION, lib("sdk/libblas.so.3"))
    text = shown(audit("relocatable", "d"), format)
    assert text.count("libssl.so.3") == text.count("libblas.so.3") == 1
    assert "60 files" in text and "plugin0.so" in text and "zlast.so" in text
    assert text.count("host_libraries=NAME") == 1
    assert "relocatable-links" not in text


def test_many_subjects_hide_no_other_cause_and_the_whole_is_at_hand():
    copies(lib("m.so", "".join(f"int v{n};" for n in range(100))), 30)
    lib("d/zlast.so", "int very_last;")
    report = check("exports: {deny: 'v*'}", "d")
    text = shown(report)
    assert "each of 30 files exports 100 denied symbols" in text and "very_last" in text
    assert text.count("\n") < 30
    assert len(re.findall(r"(?m)^    v\w+$", shown(report, verbosity=1))) == 3001
    assert len(json.loads(binaudit.render(report, "json"))["findings"]) == 3001


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_causes_that_there_is_no_room_for_are_still_named(format):
    report = check("exports: {deny: f}", lib("a.so"))
    (finding,) = report.findings
    places = [finding.location._replace(artifact=f"{n}.so") for n in range(90)]
    many = [replace(finding, location=one, subject=f"of{one}") for one in places]
    text = shown(replace(report, findings=tuple(many)), format)
    assert all(one.subject in text for one in many)
    assert format != "text" or text.count("\n") <= 60


def test_an_archive_is_named_once():
    lib("t/a.so", FUNCTION, lib("t/far/libb.so"))
    report = audit("relocatable", tar_of("long-name.tgz", "t"))
    assert shown(report).count("long-name.tgz") == 1
    assert "out of reach: far/libb.so" in shown(report)
    assert "long-name.tgz!a.so needs" in shown(report, verbosity=1)


def test_no_archive_heads_findings_that_are_not_inside_it():
    lib("t/a.so")
    tar_of("d/only.tgz", "t")
    assert shown(check("contents: {require: LICENSE}", "d")).startswith("error[")


def test_a_long_list_in_evidence_is_whole_in_json_and_with_v():
    names = [f"function_number_{n:02}" for n in range(40)]
    script = write("v.map", "V_2 { global: *; };")
    definitions = "".join(f"void {name}(void) {{}}" for name in names)
    library = lib("libv.so", definitions, f"-Wl,--version-script={script}")
    calls = "".join(f"void {name}(void); {name}();" for name in names)
    report = check("versions: {max: {V: 1}}", lib("a.so", f"void g(void) {{ {calls} }}", library))
    for format in ("text", "github", "gitlab", "junit"):
        assert names[0] in shown(report, format) and names[20] not in shown(report, format)
    for whole in (shown(report, verbosity=1), shown(report, "json"), shown(report, "sarif")):
        assert all(name in whole for name in names)


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_places_and_commands_are_bounded_unless_verbose(format):
    copies(lib("m.so"), 5)
    report = check("exports: {deny: f}", "d")
    source = tuple(SourcePlace(file="src/e.cu", line=n, function="run") for n in range(1, 6))
    findings = [replace(one, source=source, fix=("mend", one.file)) for one in report.findings]
    report = replace(report, findings=tuple(findings))
    text, whole = shown(report, format), shown(report, format, verbosity=1)
    assert "at src/e.cu:1, in run" in text and "e.cu:5" not in text and "e.cu:5" in whole
    assert (text.count("mend d/"), whole.count("mend d/")) == (3, 5) and "-f sh" in text


def test_a_cause_stays_one_though_only_some_of_its_files_are_traced():
    copies(lib("m.so", "int peer(void); int start(void) { return peer() + 1; }"), 55)
    text = shown(check("imports: {deny: peer}", "d"))
    assert "each of 55 files" in text and "in start" in text and "--trace-symbol" not in text


def test_two_built_ins_report_one_fault_once():
    file = lib("a.so", FUNCTION, "-Wl,-rpath,/usr/local/cuda/lib64")
    report = binaudit.audit(file, binaudit.load_policy("default", "cuda"))
    document = json.loads(binaudit.render(report, "json"))
    assert [one["rule"] for one in document["findings"]] == ["cuda-toolkit-not-searched"]
    results = {rule["id"]: rule["result"] for rule in document["rules"]}
    assert results["search-path-absolute"] == "warn"
    assert len(json.loads(binaudit.render(report, "sarif"))["runs"][0]["results"]) == 1
    assert len(json.loads(binaudit.render(report, "gitlab"))) == 1
    assert shown(report).count("/usr/local/cuda/lib64") == 1
    assert "FAILED: 1 error in" in shown(report)


@pytest.mark.parametrize(
    ("search_path", "advice"),
    [
        ("$ORIGIN:", "stray ':'"),
        ("lib", "Start the entry with $ORIGIN/"),
        ("RIGIN/../lib", "Makefile"),
        ("\\$ORIGIN", "Makefile"),
        ("/../lib", "Makefile"),
        ("/build/lib", "CMAKE_INSTALL_RPATH"),
    ],
)
def test_the_advice_on_a_search_path_follows_from_the_entry(search_path, advice):
    (finding,) = audit("default", lib("a.so", FUNCTION, f"-Wl,-rpath,{search_path}")).findings
    assert advice in finding.help and ("Makefile" in finding.help) == (advice == "Makefile")


def test_a_notice_names_its_libraries():
    lib("d/a.so", FUNCTION, lib("sdk/libssl.so.3"))
    assert "not checked: libssl.so.3" in shown(audit("default", "d"))


def test_subjects_with_a_line_in_the_checkout_are_told_first():
    report = check("exports: {deny: 'v*'}", lib("a.so", "".join(f"int v{n};" for n in range(40))))
    source = (SourcePlace(file="own.c", line=1, is_in_checkout=True),)
    own = [replace(one, source=source) for one in report.findings[-12:]]
    text = shown(replace(report, findings=(*report.findings[:-12], *own)))
    assert text.count("at own.c:1") == 12


def test_a_program_and_a_plugin_share_a_cause():
    far = lib("d/far/libb.so")
    exe("d/app", MAIN, far)
    lib("d/plugin.so", FUNCTION, far)
    text = shown(audit("default", "d"))
    assert "each of 2 files needs" in text and text.count("preloaded_libraries") == 1


def test_a_line_break_starts_no_ci_command():
    assert wrapped("x" * 109 + " ::error::y")[1] == "\\x3a:error::y"


@pytest.mark.parametrize(
    "requirement",
    ["torchcodec==1.0.0", "tbb==2023.2.0", "bitsandbytes==0.51.0", "torchvision==0.22.0"],
)
def test_the_report_on_a_published_wheel_is_short_and_names_every_cause(published, requirement):
    report = audit("default", published(requirement))
    text = shown(report)
    assert text.count("\n") <= 65
    assert all(one.shown_subject in text for one in report.findings if not one.subject_is_label)
