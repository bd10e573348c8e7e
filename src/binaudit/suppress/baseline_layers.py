"""Baselines from release 0.1, which read an image as a tar of tars, and so named its layers."""

import re
from collections.abc import Iterator, Sequence

from binaudit.engine.fingerprint import Place, former_place
from binaudit.engine.sites import Site
from binaudit.model.location import ARCHIVE_MARK
from binaudit.suppress.baseline import Baseline

_LAYER = re.compile(r"(?:blobs/sha\d+/[0-9a-f]{64,}|[0-9a-f]{64}(?:/layer)?\.tar)(?=!)")


def recorded_layers(baseline: Baseline) -> list[str]:
    found = (_LAYER.search(record.file) for record in baseline.records)
    return sorted({match[0] for match in found if match})


def places_in_layers(site: Site, layers: Sequence[str]) -> Iterator[Place]:
    """Where that release would have seen a file of an image, had it been in each layer."""
    for layer in layers:
        in_tar = f"{layer}{ARCHIVE_MARK}{site.path}"
        yield former_place(machine=site.machine, archive=site.archive, path=in_tar)
        # In a layout on disk, each layer was a bundle.
        yield former_place(machine=site.machine, archive=layer.rpartition("/")[2], path=site.path)
