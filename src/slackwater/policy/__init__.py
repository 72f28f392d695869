"""When and at which site work runs: the protocol, and the built-in policies."""

from collections.abc import Callable, Mapping

from slackwater.policy.baselines import OnlySite, RunNow, Spread
from slackwater.policy.lowest_window import LowestWindow
from slackwater.policy.protocol import CallAgain, Decision, Hold, Pause, Policy, Release
from slackwater.policy.view import Jobs, View

POLICIES: Mapping[str, Callable[..., Policy]] = {
    "run-now": RunNow,
    "only-site": OnlySite,
    "spread": Spread,
    "lowest-window": LowestWindow,
}

__all__ = ["POLICIES", "CallAgain", "Decision", "Hold", "Jobs", "Pause", "Policy", "Release", "View"]
