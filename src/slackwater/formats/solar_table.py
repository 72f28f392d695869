"""A plain table of solar output: a time column, and one whose header names W, kW or MW."""

import re

import numpy as np

from slackwater.formats.signal_rows import to_signal
from slackwater.formats.signal_times import time_column, time_columns
from slackwater.formats.source import Source
from slackwater.formats.tables.numbers import numbers
from slackwater.formats.tables.sheet import Column, Sheet, words
from slackwater.model.signal import Solar
from slackwater.model.units import counted

_UNIT = r"\b(k|kilo|m|mega)? ?w(?:atts?)?\b(?! (h|hours?|p|(per |sq )?(m2?|kwp))\b)"  # not W/m2, nor kW h
_PER_RATED = r"(?i)w[ _]*(/|per)[ _]*[km]?w"  # kW/MW
_WATTS = {"": 1, "k": 1e3, "m": 1e6}
_SOLAR = r"solar|\bpv|panel"
_NOT_OUTPUT = r"consum|load|demand|usage|import|export|grid|wind|batter"
_STANDBY_SHARE = 0.02  # of the peak: what an inverter may draw at night


def recognises(source: Source) -> bool:
    columns = _power_columns(source.sheet)
    return bool(time_columns(source.sheet) and columns and re.search(_SOLAR, words(columns[0].header)))


def read(source: Source) -> Solar:
    sheet = source.sheet
    columns = _power_columns(sheet)
    if len(columns) != 1:
        raise source.error(
            f"{counted(len(columns), 'column')} of {sheet.listing()} could be the panels' power. "
            "Give one, with W or kW in its header, as in 'solar (kW)'."
        )
    power = columns[0]
    if re.search(_NOT_OUTPUT, words(power.header)) and not re.search(_SOLAR, words(power.header)):
        raise power.error("this is not the panels' output. Give that, with a header such as 'solar (kW)'.")
    power_w = numbers(power) * _WATTS[power.unit]
    power.refuse(
        power_w < -_STANDBY_SHARE * np.nanmax(power_w, initial=0), "is negative. Give output as above zero."
    )
    if standby := (power_w < 0).sum():
        source.assume(f"output just below zero, in {counted(standby, 'row')}, is taken as none.")
    signal = to_signal(source, time_column(sheet), power, power_w.clip(0))
    return Solar(signal, source.path.name, None, tuple(source.assumptions))


def _power_columns(sheet: Sheet) -> list[Column]:
    """Those that name the panels are preferred to other powers."""
    units = (None if re.search(_PER_RATED, h) else re.search(_UNIT, words(h)) for h in sheet.headers)
    found = [sheet.column(n, (unit[1] or "")[:1]) for n, unit in enumerate(units) if unit]
    return [column for column in found if re.search(_SOLAR, words(column.header))] or found
