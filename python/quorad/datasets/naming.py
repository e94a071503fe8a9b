"""One spelling and one order for the names in a data set."""

from collections import Counter
from collections.abc import Iterable, Sequence

from quorad.errors import InputError
from quorad.limits import MAX_CLASSES, MAX_RADARS, UNKNOWN
from quorad.names import check_label, check_topic_level, fold


def spellings(names: Iterable[str], listed: Sequence[str] = ()) -> dict[str, str]:
    """Map each name to its listed spelling, or else to its commonest (lower case in a tie)."""
    counts = Counter(names)
    by_use = sorted(counts, key=lambda name: (counts[name], " ".join(name.split())))
    best = {fold(name): " ".join(name.split()) for name in by_use}  # the last one wins
    best |= {fold(name): name for name in listed}
    return {name: best[fold(name)] for name in counts}


def label_spellings(labels: Iterable[str], listed: Sequence[str] = ()) -> dict[str, str]:
    return spellings(labels, [*listed, UNKNOWN])


def class_order(labels: Iterable[str], listed: Sequence[str] = ()) -> tuple[str, ...]:
    """Check the class names and order them: as listed, or sorted. `unknown` is no class."""
    classes = _order("class", (label for label in labels if label != UNKNOWN), listed)
    classes = tuple(name for name in classes if fold(name) != UNKNOWN)
    for name in classes:
        check_label(name)
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{len(classes)} classes; the limit is {MAX_CLASSES}")
    return classes


def radar_order(names: Iterable[str], listed: Sequence[str] = ()) -> tuple[str, ...]:
    """Check the radars' names and order them: as listed, or sorted."""
    radars = _order("radar", names, listed)
    for name in radars:
        check_topic_level("radar", name)
    if len(radars) > MAX_RADARS:
        raise InputError(f"{len(radars)} radars; the limit is {MAX_RADARS}")
    return radars


def numbered_radar(index: int) -> str:
    return f"radar{index}"


def _order(kind: str, names: Iterable[str], listed: Sequence[str]) -> tuple[str, ...]:
    if not listed:
        return tuple(sorted(set(names), key=fold))
    for name, count in Counter(map(fold, listed)).items():
        if count > 1:
            raise InputError(f"{kind}_names lists {name!r} {count} times")
    if unlisted := set(names) - set(listed):
        raise InputError(f"{kind}_names does not list {min(unlisted)!r}")
    return tuple(listed)
