"""Decode a file so that encoding its text again gives back the same bytes."""

import codecs
from dataclasses import dataclass

from fa4port.errors import BadInput

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf-8"
    mark: bytes = b""

    @property
    def is_wide(self) -> bool:
        return self.codec.startswith(("utf-16", "utf-32"))

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, "surrogateescape")


def decode(data: bytes, name: str) -> tuple[str, Encoding]:
    """The text of the file `name`, without its byte order mark, and how it was stored."""
    for encoding in _candidates(data):
        errors = "surrogateescape" if encoding.mark == codecs.BOM_UTF8 else "strict"
        try:
            text = data.removeprefix(encoding.mark).decode(encoding.codec, errors)
        except UnicodeError:
            continue
        if "\0" not in text.rstrip("\0") and encoding.encode(text) == data:
            return text, encoding
    raise BadInput(f"{name} is not a text file: it holds NUL bytes or broken UTF-16")


def _candidates(data: bytes) -> list[Encoding]:
    for mark, codec in _MARKS:
        if data.startswith(mark):
            return [Encoding(codec, mark)]
    for codec, high_bytes in (("utf-16-le", data[1::2]), ("utf-16-be", data[::2])):
        if high_bytes.count(0) * 2 > len(high_bytes):
            return [Encoding(codec)]
    # The second byte of a GBK character can be a backslash, which must not escape what follows.
    return [Encoding("utf-8"), Encoding("gbk"), Encoding("latin-1")]
