"""Reads the settings of schedulers."""

from slackwater.model.errors import InputError

_MOST = 1e6


def number(name: str, written: object, above_zero: bool = False) -> float:
    is_number = isinstance(written, int | float) and not isinstance(written, bool)
    if not is_number or not 0 <= (value := float(str(written))) <= _MOST or (above_zero and not value):
        raise InputError(
            f"{name}: {written!r} is not a number {'above 0' if above_zero else 'from 0'} to a million."
        )
    return value
