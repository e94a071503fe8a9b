"""The model store: a service's last few models, under --state, and which of them runs."""

import json
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from quorad.errors import InputError
from quorad.files import sweep_drafts, write_atomically

FORMAT = 1
KEPT = 5  # models; a judgement of how far back anyone rolls


@dataclass
class Entry:
    id: str
    since: float  # Unix time at which it last began to run
    before: str  # the model that a rollback leads to
    order: str = ""  # signed, with its parts, if a deploy brought it
    about: dict[str, Any] = field(default_factory=dict)


@dataclass
class Index:
    current: str = ""
    file: str = ""  # the id of --model, when that was last read
    serial: int = 0  # of the last order that was carried out
    order: str = ""  # that one, signed, while its model runs
    entries: list[Entry] = field(default_factory=list)  # the last to have run comes last


class ModelStore:
    """A folder of models and their index, which a crash cannot leave inconsistent.

    A model's file is whole before the index names it, and the index is replaced in one step.
    """

    def __init__(self, state: Path) -> None:
        self._folder = state / "models"
        self._path = self._folder / "index.json"
        self.index = self._read() if self._path.exists() else Index()

    def path(self, model: str) -> Path:
        return self._folder / f"{model}.quorad"

    def put(self, model: str, content: bytes) -> None:
        """Store a model's file, and delete any other that was fetched but never ran."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        self._sweep()
        write_atomically(self.path(model), [content])

    def make_current(self, entry: Entry, rollback: bool = False, **changes: Any) -> None:
        """Make a stored model the current one, and apply `changes` to the index.

        After a `rollback` it keeps its own `before`, so that the next rollback goes further back.
        """
        others = [known for known in self.index.entries if known.id != entry.id]
        for known in self.index.entries:
            if known.id == entry.id:
                entry.order = entry.order or known.order
                if rollback or entry.id == self.index.current:
                    entry.before = known.before
        entries = [*others, entry][-KEPT:]
        index = replace(self.index, current=entry.id, entries=entries, **changes)
        write_atomically(self._path, [json.dumps({"format": FORMAT} | asdict(index)).encode()])
        self.index = index
        self._sweep()

    def entry_for(self, model: str, order: str, about: dict[str, Any]) -> Entry:
        return Entry(model, time.time(), self.index.current, order, about)

    def _sweep(self) -> None:
        """Delete the files that the index does not name."""
        indexed = {self.path(entry.id) for entry in self.index.entries}
        for path in set(self._folder.glob("*.quorad")) - indexed:
            path.unlink()
        sweep_drafts(self._folder)

    def _read(self) -> Index:
        try:
            fields = json.loads(self._path.read_bytes())
            if fields.pop("format") == FORMAT:
                entries = [Entry(**entry) for entry in fields["entries"]]
                return Index(**fields | {"entries": entries})
        except (ValueError, TypeError, KeyError, AttributeError):
            raise InputError(f"{self._path} is damaged; delete it, and deploy again") from None
        raise InputError(f"{self._path} is from a later Quorad; upgrade, or give another --state")
