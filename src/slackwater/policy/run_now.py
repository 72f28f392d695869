"""The baseline that others are measured against."""

from collections.abc import Iterator

from slackwater.policy.protocol import Decision, Release
from slackwater.policy.view import View


class RunNow:
    """Release every job at once, where it arrived."""

    on_arrival_only = ignores_grid = True

    def decide(self, view: View) -> Iterator[Decision]:
        yield Release(view.arrived.index, "Released on arrival.")
