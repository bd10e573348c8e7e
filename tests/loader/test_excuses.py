import pytest

from tests.fixtures.workspace import FUNCTION, cli, lib, write

EXCEPT = "rules: [{id: r, resolves: {except: '%s'}}]"
WAIVER = "rules: [{id: r, resolves: true}]\nwaivers: [{rule: r, subject: '%s', reason: known}]"


@pytest.mark.parametrize("policy", [EXCEPT, WAIVER])
@pytest.mark.parametrize(("pattern", "code"), [("libfoo", 1), ("libfoo.so", 1), ("/build/*", 0)])
@pytest.mark.slow
def test_only_a_path_excuses_a_needed_path(policy, pattern, code):
    lib("d/libuser.so", FUNCTION, lib("libfoo.so", soname="/build/libfoo.so"))
    write("p.yaml", "version: 1\n" + policy % pattern)
    cli("check", "-p", "p.yaml", "d", status=code)
