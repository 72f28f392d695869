"""Which column of a signal's table holds the time."""

import re

from slackwater.formats.tables.arrow import joined, matches
from slackwater.formats.tables.instants import HEADER_UNITS
from slackwater.formats.tables.sheet import Column, Sheet, key, words

# Best first. A step is named by its start, so `to` and `end` will not do.
_TIME_HEADERS = (
    r"(utc|gmt)(date)?(time|timestamp)?|(date)?(time|timestamp)(utc|gmt)",
    r"(period|interval)?(start|from)(date)?(time)?(utc)?|pointtime",
    r"(local)?(datetime|timestamp).*",
    r"(local)?(time|date)(?!zone).*|day|hour|month|period|epoch.*|unix.*",
)
_ENDINGS = r"\b(end|ending|to|until)\b"


def time_columns(sheet: Sheet) -> list[Column]:
    starts = [
        (n, key(header)) for n, header in enumerate(sheet.headers) if not re.search(_ENDINGS, words(header))
    ]
    for pattern in _TIME_HEADERS:
        if found := [n for n, name in starts if re.fullmatch(pattern, name)]:
            return [sheet.column(n, _last_word_if_unit(sheet.headers[n])) for n in found]
    return []


def _last_word_if_unit(header: str) -> str:
    *before, last = words(header).split()
    return last if before and last in HEADER_UNITS else ""


def time_column(sheet: Sheet) -> Column:
    first, *others = time_columns(sheet) or [sheet.require("time")]
    date, clock = sheet.find("date", ["utc"]), sheet.find("time", ["utc"])
    if date and clock and matches(clock.text(), r"\d\d?:.*").any():
        return clock.part(joined(date.text(), clock.text()))
    if others:
        raise sheet.origin.error(
            f"both {first.header!r} and {others[0].header!r} could be the time. Keep one."
        )
    return first
