import pytest

from binaudit.errors import InputError
from binaudit.model.file_paths import FilePath, Root
from binaudit.model.items import Item
from binaudit.model.location import Location
from binaudit.names.mangling import brief
from binaudit.patterns import Domain, PatternSet, parse_pattern

SYMBOL, LIBRARY = Domain.SYMBOL, Domain.LIBRARY


def path_item(inner, reached, near):
    slashed = inner.replace("!", "/")
    path = FilePath(slashed, Root(near=near.removesuffix(inner).rstrip("/")))
    return Item(inner, location=Location(reached.replace("!", "/")), path=path)


@pytest.mark.parametrize(
    ("domain", "pattern", "matching", "others"),
    [
        (SYMBOL, "cuda*Peer*", "cudaMemcpyPeer cuda.a/Peer", "cuMemcpyPeer xcudaPeer cudapeer"),
        (SYMBOL, "re:(?i)peer", "getpeername cuPeer", "pear"),
        (SYMBOL, "lit:a[]*", "a[]*", "a[]x"),
        (SYMBOL, "re::x*", "_ZN2re1xEv", "x"),
        (SYMBOL, "llvm::f", "_ZN4llvm1fEi _ZN4llvm1fB5cxx11Ev", "_ZN4llvm2f2Ev"),
        (SYMBOL, "llvm::*", "_ZN4llvm1fEv", "_ZN4llvm1fIiEEiv llvm_f"),
        (
            SYMBOL,
            "ns:llvm",
            "_ZN4llvm1fIiEEiv _ZNK4llvm1A1fEv _ZTVN4llvm1AE _ZTIPN4llvm1AE _ZTSN4llvm1AE "
            "_ZThn8_N4llvm1A1fEv "
            "_ZTv0_n24_N4llvm1AD1Ev _ZGVZN4llvm1fEvE1x _ZZN4llvm1fEvE1x _ZN4llvmL1fEv "
            "_ZN4llvmplERKNS_1AES2_",
            "_ZN4mine4takeEPN4llvm6ModuleE _ZN7llvmish1gEv _Z4llvmv "
            "_ZNSt6vectorIN4llvm1AEE5clearEv _Z1fIN4llvm1AEET_v",
        ),
        (SYMBOL, "ns:a::b", "_ZN1a1b1fEv _ZTVN1a1bE", "_ZN1a1fEv _ZN1a1bEv _ZN1c1a1b1fEv"),
        (
            SYMBOL,
            "ns:std",
            "_ZSt4cout _ZNSs4sizeEv _ZNKSt6vectorIiSaIiEE4sizeEv _ZTVSt9exception",
            "_Z1fSs",
        ),
        (
            SYMBOL,
            "ns:mine",
            "_RNvCs1234_4mine3foo _ZN4mine3foo17h0123456789abcdefE "
            "_ZN46_$LT$mine..Foo$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE",
            "_ZN46_$LT$core..Foo$u20$as$u20$mine..fmt..Debug$GT$3fmt17h0123456789abcdefE",
        ),
        (
            LIBRARY,
            "libcuda",
            "libcuda.so libcuda.so.1 libcuda-984fdb42.so.570.133.07",
            "libcudart.so.13 libcuda.txt",
        ),
        (LIBRARY, "libLLVM", "libLLVM-18.so libLLVM.so.18.1", "libLLVMCore.so"),
        (LIBRARY, "libz.so.1", "libz.so.1 libz-0123abcd-89abcdef.so.1", "libz.so.1.2"),
        (Domain.DEVICE, "gfx90a", "gfx90a gfx90a:xnack-", "gfx90c"),
        (Domain.DEVICE, "gfx90a:xnack-", "gfx90a:xnack-", "gfx90a gfx90a:xnack+"),
        (Domain.SEARCH_PATH, "${ORIGIN}/lib/", "$ORIGIN/lib", "$ORIGIN"),
    ],
)
def test_names(domain, pattern, matching, others):
    patterns = PatternSet.of([pattern], domain)
    names = f"{matching} {others}".split()
    assert [name for name in names if patterns.matches_name(name)] == matching.split()


@pytest.mark.parametrize(
    ("domain", "pattern", "matching", "others"),
    [
        (
            Domain.FILES,
            "lib/*.so",
            "lib/a.so x/lib/a.so.1.2 x.tar!lib/a.so",
            "lib/x/a.so mylib/a.so lib/a.sox",
        ),
        (Domain.FILES, "lib/**.so", "lib/a.so lib/x/a.so", "a.so"),
        (Domain.FILES, "/lib/**/a.so", "lib/a.so lib/x/y/a.so", "x/lib/a.so"),
        (Domain.FILES, "x.a!*.o", "x.a!b.o", "y.a!b.o"),
        (Domain.FILES, "tests/d/a[0-9]", "a1", "ab"),
        (Domain.FILES, "tests/**", "tests/a", "a"),
        (Domain.CONTENTS, "d/*", "d/a", "a"),
        (Domain.CONTENTS, "*.so", "a.so", "a.so.1"),
    ],
)
def test_paths_in_a_bundle_that_lies_under_tests(domain, pattern, matching, others):
    patterns = PatternSet.of([pattern], domain)
    paths = f"{matching} {others}".split()
    assert [
        p for p in paths if patterns.matches(path_item(p, f"/tests/d/{p}", f"d/{p}"))
    ] == matching.split()


def test_a_version_is_matched_only_when_the_pattern_has_one():
    symbol = Item("memcpy", version="GLIBC_2.14")
    answers = [
        parse_pattern(p, SYMBOL).matches(symbol)
        for p in ("memcpy", "memcpy@GLIBC_2.14", "*@@GLIBC*", "*@X")
    ]
    assert answers == [True, True, True, False]
    either = parse_pattern("re:^(puts|memcpy@GLIBC_2.14)$", SYMBOL)
    assert all(map(either.matches, [symbol, Item("puts"), Item("puts", version="GLIBC_2.2.5")]))


@pytest.mark.parametrize("pattern", ["{a,b}", "re:(", "glob:a", "operator[]", "a[", ""])
def test_a_pattern_that_cannot_mean_what_it_seems_to_is_refused(pattern):
    with pytest.raises(ValueError):
        parse_pattern(pattern, SYMBOL)


@pytest.mark.slow
def test_a_regular_expression_that_never_finishes_is_an_error():
    with pytest.raises(InputError, match="did not finish"):
        PatternSet.of(["re:^(a|aa)+(?<!a)$"], SYMBOL).matches_name("a" * 200 + "!b")


@pytest.mark.parametrize("pattern", ["cu*Peer", "re:^cu.*Peer$", "cuCtxPeer"])
def test_tails(pattern):
    assert PatternSet.of([pattern], SYMBOL).matching_tails("my_cuCtxPeer") == [3]


def test_a_caller_is_named_briefly():
    assert brief("_ZN4gloo5LocalIaNS_4HostIaEEE3runERSt6vectorIiSaIiEE") == "gloo::Local::run"
