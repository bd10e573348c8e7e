"""Old names that checks/ still imports. This file goes once it imports `artifacts`."""

from binaudit.releases.artifacts import unversioned_library, unversioned_path

release_library, release_path = unversioned_library, unversioned_path
