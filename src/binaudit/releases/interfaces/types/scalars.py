"""Which plain values can stand for each other."""

from binaudit.model.data_types import DataType, Enumeration, Pointer, Scalar, Void

_INTEGERS = ("signed", "unsigned")
_WORD = 8
# Each shares its size with an IEEE format.
_OTHER_FLOAT_FORMATS = ("long double", "bf16")


def are_alike(old: DataType, new: DataType) -> bool:
    match old, new:
        case Void(), Void():
            return True
        case Scalar() as was, Scalar() as now:
            return _representation(was) == _representation(now)
        case (Scalar() as one, Enumeration(size=size)) | (Enumeration(size=size), Scalar() as one):
            return one.encoding in _INTEGERS and one.size == size
    return False


def _representation(scalar: Scalar) -> tuple[object, ...]:
    formats = [name for name in _OTHER_FLOAT_FORMATS if name in scalar.name]
    return scalar.size, scalar.encoding, formats if scalar.encoding == "float" else []


def is_byte(one: DataType) -> bool:
    """In a buffer, the sign of a byte makes no difference."""
    return isinstance(one, Scalar) and one.size == 1 and one.encoding in _INTEGERS


def is_in_a_register(one: DataType) -> bool:
    """As a result, and one that a caller is free to leave there."""
    if isinstance(one, Scalar):
        return one.encoding in (*_INTEGERS, "boolean") and one.size <= _WORD
    return isinstance(one, Pointer | Enumeration)
