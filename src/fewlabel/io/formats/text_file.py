"""Bytes to text and back, gzipped or not, a piece at a time."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from fewlabel.errors import InputError
from fewlabel.io.limits import MAX_TABLE_BYTES, check_limit

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".jsonl", ".ndjson", ".json")
_LONGEST_LINE = 2**30
_SAMPLE_BYTES = 2**18
_USUAL_PACKING = 3
_UNICODE = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be"
# Those that tables are saved in. Any rarer one would win by luck in files with few accents.
_CODE_PAGES = (
    "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 cp874 "
    "gb18030 big5hkscs cp932 shift_jis_2004 euc_jis_2004 iso2022_jp_2 cp949 euc_kr "
    "mac-roman koi8-r koi8-u iso8859-2 iso8859-5 iso8859-7 cp850 cp866"
)
_CURE = "Name its encoding with --encoding, or save it as UTF-8."


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    is_streamed: bool
    """A file that is never held whole may have any size."""

    @property
    def code_page(self) -> str:
        """The encoding if it is one that cannot be told for sure from the bytes, else ""."""
        return (
            "" if codecs.lookup(self.encoding).name.startswith(("ascii", "utf")) else self.encoding
        )

    @property
    def size(self) -> int:
        """About how many bytes the text has."""
        return self.path.stat().st_size * (_USUAL_PACKING if _is_gzipped(self.path) else 1)

    def notes(self) -> list[str]:
        note = f"The text was read as {self.encoding}; if letters look wrong, use --encoding."
        return [note] if self.code_page else []

    def pieces(self, size: int) -> Generator[str]:
        """The text in whole lines, about `size` characters at a time."""
        is_first, is_fenced = True, False
        try:
            with self._open() as file:
                while text := file.read(size):
                    text += (rest := file.readline(_LONGEST_LINE + 1))
                    check_limit(self.path, len(rest), _LONGEST_LINE, "characters in a line")
                    _check_size(self.path, file.buffer.tell(), self.is_streamed)
                    if "\ufeff" in text:  # Files that were joined end to end each have one.
                        text = re.sub("(?<![^\r\n])\ufeff", "", text)
                    # A table copied from Markdown comes between lines of backticks.
                    if is_first and (fence := re.match(r"```\w*", text)):
                        text, is_fenced = text[fence.end() :], True
                    if is_fenced and text.rstrip().endswith("```"):
                        text = text.rstrip().removesuffix("```")
                    is_first = False
                    yield text.rstrip("\0\x1a")  # Old programs pad or mark the end of a file.
        except UnicodeError:
            raise InputError(
                f"{self.path}, line {self._first_bad_line()}, is not {self.encoding} text. {_CURE}"
            ) from None

    def write(self, file: Path, pieces: Iterable[str], new_text: str) -> Path:
        """Write in this file's form, or in UTF-8 if its encoding lacks a letter of `new_text`."""
        encoding = self.encoding
        try:
            new_text.encode(encoding)
        except UnicodeEncodeError:
            # Excel needs the byte-order mark to know UTF-8, and ASCII files are not from Excel.
            encoding = "utf-8" if encoding == "ascii" else "utf-8-sig"
        is_packed = self.path.suffix.lower() == ".gz"
        file = file.with_name(file.name + ".gz") if is_packed else file
        with gzip.GzipFile(file, "wb", 1, mtime=0) if is_packed else file.open("wb") as stream:
            stream.writelines(codecs.iterencode(pieces, encoding))
        return file

    @contextmanager
    def _open(self, errors: str = "strict") -> Iterator[TextIO]:
        with unpacked(self.path) as stream:
            yield io.TextIOWrapper(stream, self.encoding, errors, newline="")

    def _first_bad_line(self) -> int:
        try:
            with self._open("replace") as file:
                return next((n for n, line in enumerate(file, 1) if "\ufffd" in line), 1)
        except UnicodeError:  # UTF-16 with no byte-order mark.
            return 1


def open_text(
    path: Path, encoding: str | None, *, is_streamed: bool = False, code_page: str = ""
) -> TextFile:
    """The file in the given encoding, or else the detected one.

    With a `code_page`, the file is in that one or in Unicode.
    """
    import chardet

    _check_size(path, path.stat().st_size, is_streamed)
    if not encoding:
        candidates = f"{_UNICODE} {code_page or _CODE_PAGES}".split()
        sample = _telling_bytes(path, is_streamed)
        encoding = chardet.detect(sample, include_encodings=candidates)["encoding"]
    if encoding is None:
        raise InputError(f"{path} does not look like text. {_CURE}")
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8, cp1252 or gbk.") from None
    return TextFile(path, encoding, is_streamed)


def format_suffix(path: Path) -> str:
    """The suffix that names the format: `.csv` for `Data.CSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).suffix.lower()


def _is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@contextmanager
def unpacked(path: Path) -> Iterator[Any]:
    """The file's bytes as a stream, whatever its name says of packing."""
    try:
        with gzip.open(path) if _is_gzipped(path) else path.open("rb") as stream:
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is not a whole gzip file. Copy or pack it again.") from None


def _telling_bytes(path: Path, is_streamed: bool) -> bytes:
    """The bytes from the first that is not ASCII, since chardet scores only a file's start."""
    with unpacked(path) as stream:
        block = start = stream.read(_SAMPLE_BYTES)
        while block and block.isascii():
            _check_size(path, stream.tell(), is_streamed)
            block = stream.read(_SAMPLE_BYTES)
        if not (first := re.search(rb"[\x80-\xff]", block)):
            return start
        # Some words before it help, and the characters of UTF-16 and UTF-32 must stay whole.
        return block[max(0, first.start() - 1000) // 4 * 4 :] + stream.read(_SAMPLE_BYTES)


def _check_size(path: Path, size: int, is_streamed: bool) -> None:
    if not is_streamed:
        check_limit(path, size, MAX_TABLE_BYTES, "bytes when unpacked")
