"""The names of a file that has several, through symbolic or hard links."""

from collections import defaultdict

from binaudit.inputs.model import Binary, Bundle, BundlePath
from binaudit.model.items import Item
from binaudit.model.location import InnerPath


def all_names(bundle: Bundle, binary: Binary) -> list[Item]:
    return [*map(bundle.item, binary.names), *binary.homes]


def names_by_place(bundle: Bundle, binary: Binary) -> list[list[Item]]:
    """The file's names in each directory where it really lies. An excuse must cover each place.

    A link beside the file is one more name for it. A link in another directory is not.
    """
    real = [entry for entry in binary.names if entry.type != "link" and not entry.is_elsewhere]
    places: dict[InnerPath, list[Item]] = defaultdict(list)
    for entry in binary.names:
        places[_directory_of(entry)].append(bundle.item(entry))
    directories = dict.fromkeys(map(_directory_of, real))
    found = [places[directory] for directory in directories] + [[home] for home in binary.homes]
    # With no real place in sight, each link stands for the file, as a copy would.
    return found or list(places.values())


def _directory_of(entry: BundlePath) -> InnerPath:
    inner = entry.inner
    return inner.archive.member(inner.layers[-1].rpartition("/")[0])
