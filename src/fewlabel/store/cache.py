"""Vectors remembered by the content they were made from, so that nothing is encoded twice."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import Any
from zlib import crc32

import numpy as np
from platformdirs import user_cache_path

from fewlabel.arrays import Floats
from fewlabel.errors import warn

KEYS_PER_QUERY = 900  # Old SQLite builds take at most 999 parameters.
SECONDS_BETWEEN_SAVES = 1.0
TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER)"
# The casts are for damaged rows, which can hold a value of any type.
ROWS = "SELECT CAST(key AS BLOB), CAST(vector AS BLOB), CAST(checksum AS INTEGER) FROM vectors"
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def cache_folder() -> Path:
    return Path(os.environ.get("FEWLABEL_CACHE") or user_cache_path("fewlabel")).expanduser()


class VectorCache:
    """One encoder's vectors. No fault of the cache ends a run: what is lost is encoded again.

    SQLite keeps the file whole through kills and parallel runs, but does not notice a changed
    byte inside a value, so each row has a checksum.
    """

    def __init__(self, encoder_id: str) -> None:
        self.file = cache_folder() / "vectors" / f"{sha256(encoder_id.encode()).hexdigest()}.db"
        self.writable = True

    def get(self, keys: Iterable[bytes]) -> Iterator[Floats | None]:
        """Each key's vector, if it is known."""
        keys = iter(keys)
        while chunk := list(islice(keys, KEYS_PER_QUERY)):
            known = {}
            with suppress(OSError, sqlite3.Error):
                rows = self._run(f"{ROWS} WHERE key IN ({','.join('?' * len(chunk))})", [chunk])
                known = {
                    key: np.frombuffer(vector, "<f4")
                    for key, vector, checksum in rows
                    if key and vector and crc32(key + vector) == checksum
                }
            yield from map(known.get, chunk)

    def put(self, vectors: dict[bytes, Floats]) -> None:
        if not (vectors and self.writable):
            return
        packed = ((key, vector.astype("<f4").tobytes()) for key, vector in vectors.items())
        rows = [(key, vector, crc32(key + vector)) for key, vector in packed]
        try:
            self._run("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
        except (OSError, sqlite3.Error) as error:
            self.writable = False
            warn(
                f"Vectors cannot be saved ({getattr(error, 'strerror', None) or error}), so the "
                "next run will encode them again. Make room, or set FEWLABEL_CACHE to a folder."
            )

    @contextmanager
    def saving(self) -> Iterator[Callable[[dict[bytes, Floats]], None]]:
        """Yields a `put` that writes about once a second, since each write waits for the disk."""
        unsaved: dict[bytes, Floats] = {}
        due = monotonic()

        def save(vectors: dict[bytes, Floats]) -> None:
            nonlocal due
            unsaved.update(vectors)
            if monotonic() >= due:
                self.put(unsaved)
                unsaved.clear()
                due = monotonic() + SECONDS_BETWEEN_SAVES

        try:
            yield save
        finally:
            self.put(unsaved)

    def _run(self, query: str, calls: Sequence[Sequence[Any]]) -> list[Any]:
        try:
            return self._transact(query, calls)
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            # The low byte is the kind of error. One that cannot be decoded quotes damaged bytes.
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF not in DAMAGE:
                raise
        self.file.unlink(missing_ok=True)
        return self._transact(query, calls)

    def _transact(self, query: str, calls: Sequence[Sequence[Any]]) -> list[Any]:
        """Run `query` once for each set of parameters, in one transaction."""
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.file, timeout=60)) as database, database:
            database.execute(TABLE)
            return [row for values in calls for row in database.execute(query, values)]
