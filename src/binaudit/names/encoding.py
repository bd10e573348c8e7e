"""Names from files are bytes, and are handled as text."""


def decode(raw: bytes) -> str:
    """Bytes that are not UTF-8 survive as surrogates until a report escapes them."""
    return raw.decode("utf-8", "surrogateescape")


def encode(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")
