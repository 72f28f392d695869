"""Outages that take down part of a site."""

from dataclasses import dataclass

from slackwater.model.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Outages:
    """Played in order and then again: wait `interval_ms`, lose `share` of the hosts for `duration_ms`."""

    interval_ms: Ints  # counted from the previous recovery; some must be above zero
    duration_ms: Ints
    share: Floats
