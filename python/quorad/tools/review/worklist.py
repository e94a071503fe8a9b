"""The site's recent decisions, in the order in which they deserve a look."""

from quorad.limits import UNKNOWN
from quorad.tools.hub import Hub, Record

MOST = 20_000  # decisions; the latest
_OVERLAP = 60.0  # seconds: a decision may be stored a little after a later one


class Worklist:
    def __init__(self, hub: Hub, since: float) -> None:
        self.records: dict[str, Record] = {}
        self._hub, self._since, self._latest = hub, since, since

    def refresh(self) -> None:
        records = dict(self.records)
        for record in self._hub.records(since=max(self._since, self._latest - _OVERLAP)):
            records[record["id"]] = record
            self._latest = max(self._latest, record["at"])
            if len(records) > MOST:
                del records[next(iter(records))]
        self.records = records

    def ranked(self, label: str = "", latest: bool = False) -> list[Record]:
        """List the decisions: the disputed first, then the least sure; or the `latest` first."""
        records = [r for r in reversed(self.records.values()) if label in ("", r["label"])]
        if not latest:
            records.sort(key=lambda r: (_priority(r), round(r["confidence"], 2)))
        return records


def _priority(record: Record) -> int:
    """Rank a decision for review: 0 if disputed, 1 if disputed and unknown, otherwise 2.

    A wrong name does more harm than none, and many unknown motions are rightly so.
    """
    if not is_disputed(record):
        return 2
    return 1 if record["label"] == UNKNOWN else 0


def is_disputed(record: Record) -> bool:
    """Whether a radar favoured another class than the site's, or one where the site named none."""
    return any(vote["label"] not in (record["label"], UNKNOWN) for vote in record["votes"])
