"""Why a library that the search did not find is taken to be there."""

from enum import Enum


class Supplier(Enum):
    """The values are what `tree` prints."""

    RUNTIME = "runtime"
    HOST = "host"
    WHEEL_TAG = "wheel tag"
    DEPENDENCY = "declared dependency"
    USER = "for users to install"  # a GPU toolkit that nothing declares
    UNKNOWN = "not checked"


OF_THE_MACHINE = (Supplier.RUNTIME, Supplier.HOST, Supplier.WHEEL_TAG)
