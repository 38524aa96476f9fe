"""The archive's SQLite file: its schema, its transactions, and its errors."""

import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from speakertools.backend.embeddings import Embeddings
from speakertools.errors import InputError, StreamError
from speakertools.io.atomic import committing, require_writable
from speakertools.store.database import Database, read_database, write_database

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"SIDA")
_WAIT_SECONDS = 3600  # for another writer
# docs/formats.md explains the tables.
_SCHEMA = (
    "CREATE TABLE system (database BLOB NOT NULL)",
    """CREATE TABLE recordings (id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, seconds REAL NOT NULL,
        channel NOT NULL, is_corrected INTEGER NOT NULL DEFAULT 0, is_redacted INTEGER NOT NULL DEFAULT 0,
        transcript_checksum TEXT)""",
    """CREATE TABLE files (path BLOB PRIMARY KEY, recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
        checksum TEXT NOT NULL, stamp TEXT NOT NULL, transcript_stamp TEXT NOT NULL DEFAULT '')""",
    """CREATE TABLE voices (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE,
        merged_into INTEGER REFERENCES voices ON DELETE CASCADE, is_pinned INTEGER NOT NULL DEFAULT 0)""",
    """CREATE TABLE voiceprints (voice INTEGER PRIMARY KEY REFERENCES voices ON DELETE CASCADE,
        recordings INTEGER NOT NULL, vector BLOB NOT NULL, quality BLOB NOT NULL)""",
    """CREATE TABLE appearances (id INTEGER PRIMARY KEY,
        recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
        voice INTEGER NOT NULL REFERENCES voices ON DELETE CASCADE,
        seconds REAL NOT NULL, channel INTEGER, turns BLOB NOT NULL, vector BLOB, quality BLOB)""",
    """CREATE TABLE passages (id INTEGER PRIMARY KEY,
        recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
        appearance INTEGER REFERENCES appearances ON DELETE CASCADE, start REAL NOT NULL, end REAL NOT NULL,
        text TEXT NOT NULL)""",
    "CREATE TABLE words (passage INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE, json TEXT NOT NULL)",
    """CREATE VIRTUAL TABLE search USING fts5(terms,
        tokenize="unicode61 remove_diacritics 2 categories 'L* N* Co M*'")""",
    "CREATE TRIGGER unindex AFTER DELETE ON words BEGIN DELETE FROM search WHERE rowid = old.passage; END",
    "CREATE INDEX files_by_recording ON files (recording)",
    "CREATE INDEX files_by_checksum ON files (checksum)",
    "CREATE INDEX voices_by_successor ON voices (merged_into)",
    "CREATE INDEX appearances_by_recording ON appearances (recording)",
    "CREATE INDEX appearances_by_voice ON appearances (voice, recording, seconds)",
    "CREATE INDEX passages_by_recording ON passages (recording)",
    "CREATE INDEX passages_by_appearance ON passages (appearance)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)
_REMEDIES = {
    "SQLITE_NOTADB": "this is not an archive; check the argument order",
    "SQLITE_CORRUPT": "the file is damaged; restore it from a copy",
    "SQLITE_FULL": "the disk is full; what was stored before is safe, so make room and run this again",
    "SQLITE_IOERR": "it cannot be read or written; what was stored is safe, so check the disk and run this again",
    "SQLITE_BUSY": "another program keeps it locked; run this again when that has ended",
    "SQLITE_READONLY": "it cannot be written; check its permissions and those of its folder",
    "SQLITE_CANTOPEN": "it cannot be opened; check its permissions and those of its folder",
}


class Store:
    def __init__(self, path: Path | str, connection: sqlite3.Connection) -> None:
        self.path, self.connection = path, connection

    def rows(self, query: str, *values: Any) -> list[Any]:
        return self.connection.execute(query, values).fetchall()

    def column(self, query: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.rows(query, *values)]

    def value(self, query: str, *values: Any) -> Any:
        """The first value of the first row, or `None`."""
        return next(iter(self.column(query, *values)), None)

    def run(self, statement: str, *values: Any) -> int:
        """It returns the id of the row that was inserted last."""
        return self.connection.execute(statement, values).lastrowid or 0

    @contextmanager
    def transaction(self, is_writing: bool = True) -> Iterator[None]:
        """Writers take turns from the start, so that none decides on rows that another then changes."""
        if is_writing:
            require_writable(self.path)
        self.run("BEGIN IMMEDIATE" if is_writing else "BEGIN")
        with self.connection:
            yield

    @cached_property
    def system(self) -> Database:
        """The detector, the encoder and the back end, which are kept as a speaker database without speakers."""
        with tempfile.NamedTemporaryFile() as file, committing():
            file.write(self.value("SELECT database FROM system"))
            file.flush()
            return read_database(file.name)

    def keep_system(self, system: Database) -> None:
        with tempfile.TemporaryDirectory() as folder:
            with committing():
                write_database(path := Path(folder, "system.h5"), system.keeping(lambda _: False))
            self.run("DELETE FROM system")
            self.run("INSERT INTO system VALUES (?)", path.read_bytes())

    def embeddings(self, rows: list[tuple[bytes, bytes]]) -> Embeddings:
        """From one or more rows of what `blobs_of` gives."""
        vectors, quality = (
            np.frombuffer(b"".join(column), dtype).reshape(len(rows), -1)
            for column, dtype in zip(zip(*rows, strict=True), ("<f2", "<f4"), strict=True)
        )
        return Embeddings.of_quality(vectors.astype(np.float32), self.system.encoder.part_sizes, quality)


def blobs_of(embedding: Embeddings | None) -> tuple[bytes, bytes] | tuple[None, None]:
    if embedding is None:
        return None, None
    return embedding.vectors.astype("<f2").tobytes(), embedding.quality.astype("<f4").tobytes()


def _is_blank(store: Store) -> bool:
    """As a new file is, and one whose making was cut short."""
    return not store.value("SELECT count(*) FROM sqlite_schema") and not store.value("PRAGMA application_id")


def _require_archive(store: Store) -> None:
    if store.value("PRAGMA application_id") != _APPLICATION_ID:
        raise StreamError(f"{store.path}: {_REMEDIES['SQLITE_NOTADB']}")
    if (version := store.value("PRAGMA user_version")) != SCHEMA_VERSION:
        known = f"the latest that is known is {SCHEMA_VERSION}"
        raise StreamError(f"{store.path}: its format version is {version}, and {known}; upgrade speakertools")


@contextmanager
def open_store(path: Path | str, new_system: Callable[[], Database] | None = None) -> Iterator[Store]:
    """With `new_system`, an archive is made if there is none."""
    system = None
    if not os.path.exists(path):
        if not new_system:
            raise InputError(f"there is no archive {path}; make it with 'sid-archive add'")
        system = new_system()  # first, so that a mistake in the options leaves no file
        try:
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
        except OSError as error:
            raise StreamError(f"cannot write {path}: {error.strerror}; check its folder") from None
    if not os.path.isfile(path) or os.path.getsize(path) == 1:  # SQLite would take one byte for an empty database
        raise StreamError(f"{path}: {_REMEDIES['SQLITE_NOTADB']}")
    try:
        with closing(sqlite3.connect(os.path.abspath(path), _WAIT_SECONDS, isolation_level=None)) as connection:
            store = Store(path, connection)
            for setting in ("foreign_keys = ON", "secure_delete = ON"):
                store.run(f"PRAGMA {setting}")
            if new_system and _is_blank(store):
                system = system or new_system()
                with store.transaction():
                    if _is_blank(store):  # since another writer may have come first
                        os.chmod(path, 0o600)
                        for statement in _SCHEMA:
                            store.run(statement)
                        store.keep_system(system)
            _require_archive(store)
            yield store
    except sqlite3.DatabaseError as error:
        if not (remedy := _REMEDIES.get("_".join(getattr(error, "sqlite_errorname", "").split("_")[:2]))):
            raise
        raise StreamError(f"{path}: {remedy}") from None
