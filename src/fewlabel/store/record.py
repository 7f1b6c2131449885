"""What a run predicted, kept so that the user's later corrections can be told from it.

A record is a Parquet file with a row for each item. The cache holds the latest ones, by which a
copy of the results is recognised wherever it has been moved.

A row has the item's id, label and confidence, and hashes of a few of its cells. The cache keeps 200
records, of up to 1 GiB in all.
"""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fewlabel.errors import InputError, warn
from fewlabel.store.cache import cache_folder
from fewlabel.store.digests import digest_of_file
from fewlabel.store.folders import replacing_file

RECORD = ".predicted.parquet"
FORMAT_VERSION, VERSION_KEY = 1, "fewlabel_record"
RECORDS_KEPT, BYTES_KEPT = 200, 2**30
"""Months of daily runs, unless they are huge. A record takes about 20 bytes an item."""


@dataclass(frozen=True)
class Run:
    label_column: str | None = None
    """The column of `labeled.*` that was filled."""
    id_column: str | None = None
    folder: str | None = None
    """Where the table's paths of images start from."""
    has_tags: bool = False


@contextmanager
def recording(file: Path, run: Run) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Yields a function that adds rows."""
    about = {VERSION_KEY: json.dumps({"version": FORMAT_VERSION, **asdict(run)})}
    with ExitStack() as stack:
        writers: list[pq.ParquetWriter] = []

        def add(rows: pd.DataFrame) -> None:
            table = pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata(about)
            if not writers:
                writer = pq.ParquetWriter(file, table.schema, write_page_checksum=True)
                writers.append(stack.enter_context(writer))
            writers[0].write_table(table)

        yield add


def read_record(file: Path, columns: list[str] | None = None) -> tuple[Run, pd.DataFrame]:
    try:
        with pq.ParquetFile(file, page_checksum_verification=True) as stored:
            about = json.loads(stored.metadata.metadata[VERSION_KEY.encode()])
            if about.pop("version") > FORMAT_VERSION:
                raise ValueError("a newer fewlabel wrote it")
            return Run(**about), stored.read(columns).to_pandas()
    except (KeyError, OSError, TypeError, ValueError) as error:
        raise InputError(f"{file} cannot be read ({error}). Delete it.") from error


def remember(record: Path, predictions: Path) -> None:
    """Put a copy of the `record` of these `predictions` in the cache."""
    name = f"{_short_digest(predictions)}-{_short_digest(record)}.parquet"
    try:
        with replacing_file(_folder() / name) as scratch:
            shutil.copyfile(record, scratch)
        size = 0
        for number, old in enumerate(remembered()[1:], 2):
            if (size := size + old.stat().st_size) > BYTES_KEPT or number > RECORDS_KEPT:
                old.unlink(missing_ok=True)
    except OSError as error:
        warn(
            f"The predictions cannot be recorded in {_folder()} ({error.strerror}), so corrections "
            "in a copy of them will not be noticed. Set FEWLABEL_CACHE to another folder."
        )


def remembered(predictions: Path | None = None) -> list[Path]:
    """The cache's records, the latest first: all, or those of a file that is as it was written."""
    records = _folder().glob(f"{_short_digest(predictions) if predictions else '*'}-*.parquet")
    return sorted(records, key=lambda record: record.stat().st_mtime_ns, reverse=True)


def _folder() -> Path:
    return cache_folder() / "predictions"


def _short_digest(file: Path) -> str:
    return digest_of_file(file).hex()[:16]
