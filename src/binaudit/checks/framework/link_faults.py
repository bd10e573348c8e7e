"""The links of a bundle that will lead nowhere for those who receive it."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from binaudit.checks.framework.check import BundleView
from binaudit.inputs.links import LinkTree
from binaudit.inputs.model import Bundle, BundlePath
from binaudit.inputs.package import PLAIN, InstallLayout
from binaudit.model.location import BUNDLE_ROOT, InnerPath

_Entries = Mapping[str, BundlePath]  # of one archive or directory, by their paths in it


@dataclass(frozen=True, kw_only=True)
class LinkFault:
    evidence: str
    may_work: bool = False  # that depends on how the bundle is packed or unpacked


def link_faults(view: BundleView) -> dict[BundlePath, LinkFault]:
    bundle = view.bundle
    if not any(entry.type == "link" for entry in bundle.entries):
        return {}
    faults: dict[BundlePath, LinkFault] = {}
    for root, entries in _by_archive(bundle.entries).items():
        layout = bundle.packages.get(root, PLAIN).layout
        if root == BUNDLE_ROOT and bundle.form != "archive":
            faults |= _on_disk(entries, bundle)
        elif layout.prefix == "/":
            faults |= _in_system_package(entries, view.companions)
        else:
            faults |= _in_archive(entries, layout)
    return faults


def broken_links(view: BundleView) -> set[BundlePath]:
    faults = link_faults(view)
    return {link for link, fault in faults.items() if not fault.may_work}


def _by_archive(entries: Iterable[BundlePath]) -> dict[InnerPath, dict[str, BundlePath]]:
    groups: dict[InnerPath, dict[str, BundlePath]] = defaultdict(dict)
    for entry in entries:
        groups[entry.inner.archive][entry.inner.layers[-1]] = entry
    return groups


def _links(entries: _Entries) -> _Entries:
    return {path: entry for path, entry in entries.items() if entry.type == "link"}


def _fault(link: BundlePath, why: str = "leads nowhere", *, may_work: bool = False) -> LinkFault:
    return LinkFault(evidence=f"a link to {link.link_target}, which {why}", may_work=may_work)


def _on_disk(entries: _Entries, bundle: Bundle) -> dict[BundlePath, LinkFault]:
    tree = LinkTree(entries, at_root=False)
    may_be_packed = bundle.form == "directory" and not _is_bazel_output(bundle.name)
    faults = {}
    for path, link in _links(entries).items():
        if link.dangling:
            faults[link] = _fault(link)
        elif may_be_packed and (link.is_followed or tree.follow(path) is None):
            why = "will dangle once the directory is moved, or packed with its links"
            faults[link] = _fault(link, why, may_work=True)
    return faults


def _is_bazel_output(directory: str) -> bool:
    """Bazel builds its trees from absolute links, and copies the files when it packs them."""
    return "bazel-out" in os.path.realpath(directory).split("/")


def _in_system_package(
    entries: _Entries, companions: Sequence[Bundle]
) -> dict[BundlePath, LinkFault]:
    """A -dev package links to the library that another package installs."""
    installed: dict[str, BundlePath] = {}
    for companion in companions:
        if companion.package.layout.prefix == "/":
            installed |= _by_archive(companion.entries)[BUNDLE_ROOT]
    installed |= entries
    tree = LinkTree(installed, at_root=True, on_system=True)
    faults = {}
    for path, link in _links(entries).items():
        if tree.follow(path) is None:
            faults[link] = _fault(link, "is in neither this package nor one given with --with")
    return faults


def _in_archive(entries: _Entries, layout: InstallLayout) -> dict[BundlePath, LinkFault]:
    tree = LinkTree(entries, at_root=False)
    faults = {}
    for path, link in _links(entries).items():
        if layout.loses_links:
            faults[link] = _fault(link, layout.loses_links)
        elif link.dangling:
            faults[link] = _fault(link)
        elif tree.follow(path) is not None:
            continue
        elif _climbs_out(path, link):
            faults[link] = _fault(link, "lies outside the archive")
        else:
            faults[link] = _fault(link, "works only if this is unpacked at /", may_work=True)
    return faults


def _climbs_out(path: str, link: BundlePath) -> bool:
    target = posixpath.join(posixpath.dirname(path), link.link_target)
    return posixpath.normpath(target).split("/")[0] == ".."
