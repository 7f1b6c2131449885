"""Bytes to text and back, a piece at a time."""

import codecs
import gzip
import io
import re
import shutil
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fewlabel.errors import InputError
from fewlabel.io.limits import MAX_TABLE_BYTES, check_limit
from fewlabel.io.packing import packing_of, unpacked
from fewlabel.io.table import TableFile
from fewlabel.store.scratch import patiently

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
_PLAIN_ASCII = re.compile(rb"[ -~\t\r\n]+")
"""With no control codes, which would show UTF-16, ISO 2022 or a file that is no text."""
_SURE, _FAIRLY_SURE, _CLEAR_LEAD = 0.1, 0.04, 1.5
"""The score that chardet's guess needs; or a lower one, with this lead over any other reading.
On 81 small tables in old code pages, no wrong guess passed."""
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
        return "" if _is_unicode(self.encoding) else self.encoding

    @property
    def size(self) -> int:
        """About how many bytes the text has."""
        return self.path.stat().st_size * (_USUAL_PACKING if packing_of(self.path) else 1)

    def notes(self) -> list[str]:
        note = f"The text was read as {self.encoding}; if letters look wrong, use --encoding."
        return [note] if self.code_page else []

    def pieces(self, size: int) -> Generator[str]:
        """The text in whole lines, about `size` characters at a time."""
        is_first, is_fenced = True, False
        try:
            with unpacked(self.path) as stream:
                file = io.TextIOWrapper(stream, self.encoding, newline="")
                while text := file.read(size):
                    text += (rest := file.readline(_LONGEST_LINE + 1))
                    check_limit(self.path, len(rest), _LONGEST_LINE, "characters in a line")
                    _check_size(self.path, stream.tell(), self.is_streamed)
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
            # Excel needs the byte-order mark to know UTF-8. JSON must not have one.
            encoding = "utf-8" if "json" in file.suffix else "utf-8-sig"
        is_packed = self.path.suffix.lower() == ".gz"
        file = file.with_name(file.name + ".gz") if is_packed else file
        with gzip.GzipFile(file, "wb", 1, mtime=0) if is_packed else file.open("wb") as stream:
            stream.writelines(codecs.iterencode(pieces, encoding))
        return file

    def _first_bad_line(self) -> int:
        try:
            with unpacked(self.path) as stream:
                lines = io.TextIOWrapper(stream, self.encoding, "replace")
                return next((n for n, line in enumerate(lines, 1) if "\ufffd" in line), 1)
        except UnicodeError:  # UTF-16 with no byte-order mark.
            return 1


def open_text(file: TableFile, is_streamed: bool = False) -> TextFile:
    """The file in the given encoding, or else the detected one."""
    _check_size(file.path, file.path.stat().st_size, is_streamed)
    encoding = file.encoding or _detect(file, _telling_bytes(file.path, is_streamed))
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8, cp1252 or gbk.") from None
    return TextFile(file.path, encoding, is_streamed)


def mark_as_utf8(file: Path) -> None:
    """Excel reads UTF-8 as such only after a byte-order mark. Plain ASCII needs none."""
    with file.open("rb") as stream:
        if all(block.isascii() for block in iter(partial(stream.read, 2**20), b"")):
            return
        stream.seek(0)
        with (marked := file.with_name(f"{file.name}.marked")).open("wb") as copy:
            copy.write(codecs.BOM_UTF8)
            shutil.copyfileobj(stream, copy)
    patiently(marked.replace, file)


def _detect(file: TableFile, sample: bytes) -> str:
    """chardet's guess, if it is sure, or if the text then reads as in the commonest code page."""
    if _PLAIN_ASCII.fullmatch(sample):
        return "ascii"
    import chardet

    candidates = f"{_UNICODE} {file.code_page or _CODE_PAGES}".split()
    guess = chardet.detect(sample, include_encodings=candidates)
    if (encoding := guess["encoding"]) is None:
        raise InputError(f"{file.path} does not look like text. {_CURE}")
    is_western = sample.decode(encoding, "replace") == sample.decode("cp1252", "replace")
    if file.code_page or _is_unicode(encoding) or is_western or guess["confidence"] >= _SURE:
        return encoding
    # Numbers drown the few words that tell, so it is asked again about those alone.
    words = b" ".join(cell for cell in re.split(rb"[,;\t\r\n]", sample) if not cell.isascii())
    readings: dict[str, tuple[str, float]] = {}
    for one in chardet.detect_all(words, True, include_encodings=candidates):
        name = one["encoding"] or encoding
        readings.setdefault(words.decode(name, "replace"), (name, one["confidence"]))
    (encoding, score), *rivals = readings.values()
    needed = max([_FAIRLY_SURE, *(_CLEAR_LEAD * other for _, other in rivals)])
    if score < min(_SURE, needed):
        raise InputError(
            f"{file.path} is not UTF-8, and has too few words to tell its encoding by. {_CURE} "
            "Excel saves cp1252 in Western Europe and the Americas, gbk in China, cp932 in Japan."
        )
    return encoding


def _is_unicode(encoding: str) -> bool:
    return codecs.lookup(encoding).name.startswith(("ascii", "utf"))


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
