"""When and at which site work runs: the protocol, and the built-in policies."""

from collections.abc import Callable, Mapping
from pkgutil import resolve_name

from slackwater.policy.protocol import CallAgain, Decision, Hold, Pause, Policy, Release
from slackwater.policy.view import Jobs, View

POLICIES: Mapping[str, str] = {
    "planner": "planner:Planner",
    "run-now": "baselines:RunNow",
    "only-site": "baselines:OnlySite",
    "spread": "baselines:Spread",
    "lowest-window": "lowest_window:LowestWindow",
    "lowest-slot": "lowest_slot:LowestSlot",
    "carbon-time": "carbon_time:CarbonTime",
    "threshold": "threshold:Threshold",
    "wait-awhile": "wait_awhile:WaitAwhile",
    "cap": "cap:Cap",
    "greenest-now": "greenest:GreenestNow",
    "greenest-forecast": "greenest:GreenestForecast",
    "serverless": "serverless:Serverless",
    "optimal-window": "optimal_window:OptimalWindow",
    "greenest-node": "greenest_node:GreenestNode",
    "window-and-node": "optimal_window:WindowAndNode",
    "hybrid-lp": "hybrid_lp:HybridLp",
    "local-first": "hybrid_baselines:LocalFirst",
    "cleanest-with-room": "hybrid_baselines:CleanestWithRoom",
}

__all__ = [
    "POLICIES",
    "CallAgain",
    "Decision",
    "Hold",
    "Jobs",
    "Pause",
    "Policy",
    "Release",
    "View",
    "built_in",
]


def built_in(name: str) -> Callable[..., Policy]:
    """A policy's class. Only its own module is imported, so a run pays for no other's solver or kernels."""
    factory: Callable[..., Policy] = resolve_name(f"{__name__}.{POLICIES[name]}")
    return factory
