"""Which spellings of a date are one day. A spreadsheet respells those that it opens."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta

from quorad.datasets.naming import spellings

_PLAIN = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_ORDERS = (("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y"))
_MIDNIGHT = re.compile(r"[ T](0?0:00(:00)?|12:00(:00)? AM)$")
_SERIAL, _SERIAL_ORIGIN = re.compile(r"[45]\d{4}"), date(1899, 12, 30)  # a cell made a number


def day_spellings(days: Iterable[str]) -> dict[str, str]:
    """Map each to one spelling of its day: the ISO one, if that is among them.

    Whether 01/02/2027 has the day or the month first is settled by the other dates, or not at all.
    """
    spelling = spellings(days)
    texts = sorted(set(spelling.values()))
    dates = {text: day for text in texts if (day := _date(text, _PLAIN) or _serial(text))}
    readings = [
        {text: day for text in texts if text not in dates and (day := _date(text, order))}
        for order in _ORDERS
    ]
    fits = [(len(reading), len({*reading.values()} & {*dates.values()})) for reading in readings]
    likeliest = [reading for reading, fit in zip(readings, fits, strict=True) if fit == max(fits)]
    dates |= {text: day for text, day in likeliest[0].items() if likeliest[-1].get(text) == day}
    names = {day: text for text, day in dates.items()}
    names |= {day: text for text, day in dates.items() if text == day.isoformat()}
    return {day: names[dates[text]] if text in dates else text for day, text in spelling.items()}


def _date(text: str, formats: Iterable[str]) -> date | None:
    words = " ".join(re.split(r"[-/., ]+", _MIDNIGHT.sub("", text).strip(". ")))
    for form in formats:
        with suppress(ValueError):
            return datetime.strptime(words, form).date()
    return None


def _serial(text: str) -> date | None:
    return _SERIAL_ORIGIN + timedelta(int(text)) if _SERIAL.fullmatch(text) else None
