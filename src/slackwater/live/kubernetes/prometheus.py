"""Counters from Prometheus, read once a minute, and how much they rose between any two instants."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from math import inf, nan

import httpx

from slackwater.model.units import MINUTE_MS, SECOND_MS

STEP_MS = MINUTE_MS  # steps are numbered from the epoch, so every query sees the same readings
_MOST_BYTES = 16 * 2**20

Labels = Mapping[str, str]
Readings = Mapping[int, float]  # by step


class PrometheusError(Exception):
    """Its message quotes neither the URL nor the answer."""


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def any_of(texts: Iterable[str]) -> str:
    """`re.escape` would also escape hyphens, and Prometheus would then scan rather than look up."""
    return quoted("|".join(re.sub(r"[\\.+*?()|[\]{}^$]", r"\\\g<0>", text) for text in sorted(set(texts))))


def connect(address: str) -> httpx.Client:
    url = httpx.URL(address)
    auth = (url.username, url.password) if url.userinfo else None
    return httpx.Client(base_url=url.copy_with(userinfo=b""), auth=auth)  # httpx logs its URLs


def read(client: httpx.Client, query: str, steps: range, deadline_s: float) -> list[tuple[Labels, Readings]]:
    """The deadline is on the monotonic clock."""
    step_s, left_s, body = STEP_MS // SECOND_MS, max(deadline_s - time.monotonic(), 0.001), bytearray()
    form = {"query": query, "start": steps[0] * step_s, "end": steps[-1] * step_s, "step": step_s}
    with client.stream(
        "POST", "api/v1/query_range", data=form | {"timeout": left_s}, timeout=left_s
    ) as reply:
        if not reply.is_success:
            raise PrometheusError(f"it answers with status {reply.status_code}")
        for chunk in reply.iter_bytes():
            body += chunk
            if len(body) > _MOST_BYTES or time.monotonic() > deadline_s:
                raise PrometheusError("its answer is too long, or too slow")
    return [
        (series["metric"], {round(time_s / step_s): float(value) for time_s, value in series["values"]})
        for series in json.loads(body)["data"]["result"]
    ]


class Counter:
    """A step in which it fell, or was not seen, is taken to be like the one before.

    Prometheus' own `increase` reads a fall as a start from zero, which Kepler's counters do not obey.
    """

    def __init__(self, readings: Readings, until_ms: int) -> None:
        self._readings = {step: value for step, value in readings.items() if step <= until_ms // STEP_MS}
        rises = {step: value - readings.get(step - 1, nan) for step, value in self._readings.items()}
        self.rises = {step: rise for step, rise in rises.items() if 0 <= rise < inf}  # by the step's end

    @property
    def ever_counted(self) -> bool:
        return any(self._readings[step] > 0 for step in self.rises)

    def rise(self, from_ms: int, to_ms: int) -> float:
        return max(0.0, self._total(to_ms) - self._total(from_ms))

    def _total(self, at_ms: int) -> float:
        """Past its second reading it uses no later one, so intervals add up whenever each is asked for."""
        first, last = min(self.rises) - 1, max(self.rises)
        total, rise, at = 0.0, self.rises[first + 1], at_ms / STEP_MS
        if at < first:  # it began at zero, and its first reading is about half a step old
            return -min(rise * (first - at), self._readings[first] + rise / 2)
        for step in range(first + 1, min(int(at), last) + 1):
            rise = self.rises.get(step, rise)
            total += rise
        if int(at) > max(self._readings):  # it has gone, at some time in the step after its last reading
            return total + rise * (max(self._readings) - last + 0.5)
        return total + rise * (at - min(int(at), last))
