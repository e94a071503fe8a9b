"""Which spellings of a date are one day. A spreadsheet respells those that it opens."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta

from quorad.datasets.naming import spellings

_UNAMBIGUOUS = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_ORDERS = (("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y"))
_MIDNIGHT = re.compile(r"[ T](0?0:00(:00)?|12:00(:00)? AM)$")
_SERIAL = re.compile(r"[45]\d{4}")  # 2009 to 2064
_SERIAL_ORIGIN = date(1899, 12, 30)


def day_spellings(days: Iterable[str]) -> dict[str, str]:
    """Map each date to one spelling of its day: the ISO one, if that is among them.

    Whether 01/02/2027 has the day or the month first is settled by the other dates, or not at all.
    """
    spelling = spellings(days)
    texts = sorted(set(spelling.values()))
    dates = {text: day for text in texts if (day := _date(text, _UNAMBIGUOUS) or _serial(text))}
    dates |= _ambiguous_dates([text for text in texts if text not in dates], set(dates.values()))
    names = {day: text for text, day in dates.items()}
    names |= {day: text for text, day in dates.items() if text == day.isoformat()}
    return {day: names[dates[text]] if text in dates else text for day, text in spelling.items()}


def _ambiguous_dates(texts: list[str], known: set[date]) -> dict[str, date]:
    """Read dates day first or month first: whichever parses more, then matches more known days.

    In a tie, only the dates that read the same both ways are returned.
    """

    def fit(reading: dict[str, date]) -> tuple[int, int]:
        return len(reading), len(known.intersection(reading.values()))

    day_first, month_first = (
        {text: day for text in texts if (day := _date(text, order))} for order in _ORDERS
    )
    if fit(day_first) != fit(month_first):
        return max(day_first, month_first, key=fit)
    return {text: day for text, day in day_first.items() if month_first.get(text) == day}


def _date(text: str, formats: Iterable[str]) -> date | None:
    words = " ".join(re.split(r"[-/., ]+", _MIDNIGHT.sub("", text).strip(". ")))
    for form in formats:
        with suppress(ValueError):
            return datetime.strptime(words, form).date()
    return None


def _serial(text: str) -> date | None:
    """Read a spreadsheet's day number, which is what a date cell becomes as a number."""
    return _SERIAL_ORIGIN + timedelta(int(text)) if _SERIAL.fullmatch(text) else None
