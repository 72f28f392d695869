"""A plain table of electricity prices: a time column, and one whose header names the currency and unit."""

import re

from slackwater.formats.signal_rows import to_signal
from slackwater.formats.signal_times import time_column, time_columns
from slackwater.formats.source import Source
from slackwater.formats.tables.numbers import numbers
from slackwater.formats.tables.sheet import Column, Sheet
from slackwater.model.signal import Prices
from slackwater.model.units import ENERGY, counted

_CODES = "aud|brl|cad|chf|cny|czk|dkk|eur|gbp|huf|inr|jpy|krw|mxn|nok|nzd|pln|ron|sek|sgd|usd|zar"
_CURRENCY = rf"\b(?:{_CODES})\b|[€$£¥₹]"
_HUNDREDTHS = r"\b(ct|cents?|pence|[oöø]re|[cp](?=( [€$])?( per)? [km]wh))\b|¢"  # not the C of 'zone C'
_PRICE = r"price|cost|tariff"
_PER = r" ?(?:per )?\b([km]wh)e?\b"


def recognises(source: Source) -> bool:
    return bool(time_columns(source.sheet) and _price_columns(source.sheet))


def read(source: Source) -> Prices:
    sheet = source.sheet
    columns = _price_columns(sheet)
    if len(columns) != 1:
        raise source.error(
            f"{counted(len(columns), 'column')} of {sheet.listing()} could be the price. "
            "Give one, with the currency and kWh or MWh in its header, as in 'price (EUR/MWh)'."
        )
    price = columns[0]
    currency, size = _money(price)
    signal = to_signal(source, time_column(sheet), price, numbers(price) * size / ENERGY.units[price.unit])
    return Prices(signal, source.path.name, currency, tuple(source.assumptions))


def _price_columns(sheet: Sheet) -> list[Column]:
    return [
        sheet.column(n, per[1])
        for n, said in enumerate(map(_said, sheet.headers))
        if (per := re.search(_PER, said)) and re.search(f"{_PRICE}|{_CURRENCY}|{_HUNDREDTHS}", said)
    ]


def _money(price: Column) -> tuple[str, float]:
    """The currency, and how much of it the number 1 stands for."""
    said = _said(price.header)
    currencies, hundredths = re.findall(_CURRENCY, said), re.search(_HUNDREDTHS, said)
    last_word = re.split(_PER, said)[0].rpartition(" ")[2]
    if not re.search(f"{_PRICE}|{_CURRENCY}|{_HUNDREDTHS}|^[cp]?$", last_word):
        raise price.error(
            f"{last_word!r} is not a known currency. Write it like 'price (EUR/MWh)' or 'price/kWh'."
        )
    implied = "GBP" if hundredths and hundredths[1] in ("p", "pence") else ""
    return currencies[0].upper() if currencies else implied, 0.01 if hundredths else 1


def _said(header: str) -> str:
    """The header's words, and its signs of money as words too."""
    return " ".join(re.findall(r"[€$£¥₹¢]|[^\W_]+", re.sub("GB[pX]", "pence", header).lower()))
