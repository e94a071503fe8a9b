"""A site's decisions and its radars' outages, in SQLite. One object serves one thread."""

import functools
import sqlite3
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from quorad.errors import InputError
from quorad.names import fold
from quorad.protocol.fields import encode
from quorad.protocol.queries import PAGE_BYTES, Query

VERSION = 1
MAX_BYTES = 1 << 30  # a bound for a hub with a small disk, whatever --history-days says
MEMORY = ":memory:"  # as a path
DAY, QUARTER = 86_400, 900  # seconds; every time zone begins its day on a quarter of an hour
_PRUNED_AT_ONCE = 5000  # rows, so that one transaction does not hold up the writer
_DETAILS = ("votes", "kept", "reach")  # most of a record's bytes, which a listing does not need
_MAX_OUTAGES = 10_000  # rows, against a radar that keeps flapping
_SCHEMA = f"""
BEGIN;
CREATE TABLE decisions (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, at REAL, label TEXT,
    outline BLOB, details BLOB
);
CREATE INDEX by_time ON decisions (at);
CREATE TABLE counts (
    quarter INTEGER, label TEXT, count INTEGER, PRIMARY KEY (quarter, label)
) WITHOUT ROWID;
CREATE TABLE outages (radar TEXT, state TEXT, start REAL, stop REAL);
CREATE INDEX by_radar ON outages (radar, stop);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class History:
    """The history's database. If the disk fails it raises sqlite3.Error, and stays whole."""

    def __init__(self, path: Path, days: float, max_bytes: int = MAX_BYTES) -> None:
        self._days, self._max_bytes = days, max_bytes
        if str(path) != MEMORY and not path.exists():
            path.touch(0o600)
        self._db = sqlite3.connect(path, check_same_thread=False)
        version = self._value("PRAGMA user_version")
        if version > VERSION:
            raise InputError(f"{path} is from a later Quorad; upgrade, or give another --state")
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4000000;")
        if not version:
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add(self, records: Sequence[Mapping[str, Any]]) -> None:
        rows = [(r["id"], r["at"], fold(r["label"]), *_split_record(r)) for r in records]
        counts = Counter((int(r["at"] // QUARTER), r["label"]) for r in records)
        with self._db as db:
            db.executemany("INSERT OR IGNORE INTO decisions VALUES (NULL, ?, ?, ?, ?, ?)", rows)
            db.executemany(
                "INSERT INTO counts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET count = count + ?3",
                [(*key, count) for key, count in counts.items()],
            )

    def note_state(self, radar: str, trouble: str, at: float) -> None:
        """Open or close a radar's outage. `trouble` is what keeps it from voting, or empty."""
        with self._db as db:
            going_on = "radar = ? AND stop IS NULL"
            db.execute(
                f"UPDATE outages SET stop = ? WHERE {going_on} AND state != ?", (at, radar, trouble)
            )
            if trouble and not self._value(f"SELECT count(*) FROM outages WHERE {going_on}", radar):
                db.execute("INSERT INTO outages VALUES (?, ?, ?, NULL)", (radar, trouble, at))

    def prune(self, now: float) -> bool:
        """Drops some of what is too old, or too much. True if there may be more to drop."""
        oldest = now - self._days * DAY
        pages = self._value("PRAGMA page_count") - self._value("PRAGMA freelist_count")
        full = pages * self._value("PRAGMA page_size") > self._max_bytes
        cutoff = now + 1e9 if full else oldest  # if full, the oldest go whatever their age
        with self._db as db:
            dropped = db.execute(
                "DELETE FROM decisions WHERE number IN "
                "(SELECT number FROM decisions WHERE at < ? ORDER BY at LIMIT ?)",
                (cutoff, _PRUNED_AT_ONCE),
            ).rowcount
            db.execute("DELETE FROM counts WHERE quarter < ?", (oldest // QUARTER,))
            db.execute(
                "DELETE FROM outages WHERE stop < ? "
                "OR rowid <= (SELECT max(rowid) - ? FROM outages)",
                (oldest, _MAX_OUTAGES),
            )
        return dropped == _PRUNED_AT_ONCE

    def erase(self) -> None:
        """Delete everything, and vacuum, so that none of it stays in the files."""
        self._db.executescript(
            "BEGIN; DELETE FROM decisions; DELETE FROM counts; DELETE FROM outages; COMMIT;"
            "VACUUM; PRAGMA wal_checkpoint(TRUNCATE);"
        )

    def last_time(self) -> float:
        return float(self._value("SELECT max(at) FROM decisions") or 0)

    def decisions(self, query: Query) -> tuple[bytes, int]:
        """Return a page of JSON lines in the order stored, and the next page's start, or 0."""
        columns = "number, outline, " + ("NULL" if query.brief else "details")
        if query.decision:
            rows = self._db.execute(
                f"SELECT {columns} FROM decisions WHERE id = ?", (query.decision,)
            )
        else:
            earliest = "SELECT min(number) FROM decisions INDEXED BY by_time WHERE at >= ?"
            first = query.after or (self._value(earliest, query.since) if query.since else 0)
            rows = self._db.execute(
                f"SELECT {columns} FROM decisions NOT INDEXED "
                "WHERE number >= ? AND at >= ? AND ?3 IN ('', label)",
                (first, query.since, fold(query.label)),
            )
        page = bytearray()
        with closing(rows):
            for number, outline, details in rows:
                if len(page) >= PAGE_BYTES:
                    return bytes(page), number
                if details:  # merges the two objects without parsing them
                    page += b"%s,%s\n" % (outline[:-1], details[1:])
                else:
                    page += outline + b"\n"
        return bytes(page), 0

    def outages(self, since: float) -> list[dict[str, Any]]:
        rows = self._db.execute(
            "SELECT * FROM outages WHERE stop IS NULL OR stop >= ? ORDER BY start", (since,)
        )
        return [dict(zip(("radar", "state", "start", "stop"), row, strict=True)) for row in rows]

    def summary(self, now: float) -> dict[str, Any]:
        """Count decisions for the live page: by quarter-hour over 24 hours, and by local day.

        The outages of those 24 hours come too.
        """
        first = int(now // QUARTER) - DAY // QUARTER + 1
        quarters = [Counter[str]() for _ in range(DAY // QUARTER)]
        days: dict[str, Counter[str]] = {}
        day_of = functools.cache(
            lambda quarter: time.strftime("%Y-%m-%d", time.localtime(quarter * QUARTER))
        )
        for quarter, label, count in self._db.execute("SELECT * FROM counts ORDER BY quarter DESC"):
            days.setdefault(day_of(quarter), Counter())[label] += count
            if 0 <= quarter - first < len(quarters):
                quarters[quarter - first][label] = count
        start = first * QUARTER
        return {"start": start, "quarters": quarters, "outages": self.outages(start), "days": days}

    def _value(self, statement: str, *values: object) -> Any:
        return self._db.execute(statement, values).fetchone()[0]


def _split_record(record: Mapping[str, Any]) -> tuple[bytes, bytes | None]:
    """Encode a record as two JSON objects: its outline, and its details if it has any."""
    details = {key: record[key] for key in _DETAILS if key in record}
    outline = {key: value for key, value in record.items() if key not in details}
    return encode(outline), encode(details) if details else None
