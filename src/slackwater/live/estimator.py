"""Has the saving estimated now and then, in the background."""

from dataclasses import replace

from slackwater.live.children import Child
from slackwater.live.config import Config
from slackwater.live.status import Estimate, Status
from slackwater.model.errors import InputError
from slackwater.model.units import MINUTE_MS

_FIRST_AFTER_MS = 2 * MINUTE_MS  # a new leader has more pressing work


class Estimator:
    def __init__(self, config: Config, dry_run: bool) -> None:
        self._config, self._dry_run = config, dry_run
        self._child: Child[Estimate] | None = None
        self._estimate: Estimate | None = None
        self._why_none, self._next_ms = "The first is yet to be made.", 0

    def added_to(self, status: Status) -> Status:
        every_ms = self._config.estimate_every
        self._next_ms = self._next_ms or status.at_ms + min(_FIRST_AFTER_MS, every_ms)
        if self._child and self._child.is_done():
            try:
                self._estimate, self._why_none = self._child.result(), ""
            except InputError as error:
                self._estimate, self._why_none = None, str(error)
            self._child, self._next_ms = None, status.at_ms + every_ms
        if not self._child and status.at_ms >= self._next_ms:
            self._child = Child(
                "savings:estimate", self._config, self._dry_run, status.at_ms, in_background=True
            )
        return replace(status, estimate=self._estimate, no_estimate=self._why_none)

    def close(self) -> None:
        if self._child:
            self._child.close()
