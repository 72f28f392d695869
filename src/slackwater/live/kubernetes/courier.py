"""Sends patches in the background: releases first, then the notes on what is held, then Events."""

import logging
import threading
from collections import OrderedDict, deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from slackwater.live.kubernetes import patches
from slackwater.live.kubernetes.api import Api, ApiError, Object
from slackwater.model import clock

_THREADS = 4
_MOST_EVENTS = 20_000
_REFUSED = 400, 403, 422

_log = logging.getLogger(__name__)


class Errand(NamedTuple):
    item: Callable[[], Object | None]  # as last seen when its turn comes
    change: Callable[[Object], Object | None]
    event: tuple[str, str] | None  # its reason and its message
    if_refused: Callable[[Object], Object | None] | None = None  # a cluster may forbid affinity


class Courier:
    def __init__(self, api: Api, stopped: threading.Event) -> None:
        self._api, self._stopped, self._ready = api, stopped, threading.Condition()
        self._urgent, self._notes = OrderedDict[str, Errand](), OrderedDict[str, Errand]()
        self._events: deque[Callable[[], None]] = deque(maxlen=_MOST_EVENTS)
        for number in range(_THREADS):
            threading.Thread(target=self._run, args=[number == 0], name="courier", daemon=True).start()

    def send(self, uid: str, errand: Errand, urgent: bool) -> None:
        """It replaces any note for the same object that is still waiting."""
        with self._ready:
            self._notes.pop(uid, None)
            (self._urgent if urgent else self._notes)[uid] = errand
            self._ready.notify_all()

    def _run(self, does_chores: bool) -> None:
        """One thread is enough for what can wait, and leaves the API server to the scheduler."""
        while not self._stopped.is_set():
            with self._ready:
                if self._urgent or (does_chores and self._notes):
                    task: Callable[[], None] = partial(
                        self._do, (self._urgent or self._notes).popitem(last=False)[1]
                    )
                elif does_chores and self._events:
                    task = self._events.popleft()
                else:
                    self._ready.wait(1)
                    continue
            try:
                task()
            except Exception as error:  # the loop gives a release again until it shows
                _log.error("A patch failed: %s", error, exc_info=not isinstance(error, ApiError))

    def _do(self, errand: Errand) -> None:
        if (item := errand.item()) and self._apply(item, errand) and errand.event:
            now_ms = clock.now_ms()
            with self._ready:
                self._events.append(
                    partial(patches.tell, self._api, patches.subject_of(item), *errand.event, now_ms)
                )
                self._ready.notify_all()

    def _apply(self, item: Object, errand: Errand) -> bool:
        try:
            return patches.apply(self._api, item, errand.change)
        except ApiError as error:
            if error.status not in _REFUSED or not errand.if_refused:
                raise
            _log.warning("A release was refused, and is sent again with no site: %s", error)
            return patches.apply(self._api, item, errand.if_refused)
