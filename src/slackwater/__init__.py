"""A carbon-aware scheduler for datacenters. These names are the public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slackwater.model.errors import InputError
    from slackwater.model.results import Comparison, PolicyResult
    from slackwater.network.view import NetworkView
    from slackwater.policy import CallAgain, Hold, Pause, Policy, Release, View
    from slackwater.report.sweep import Sweep
    from slackwater.study.kinds import compare, load, write_results
    from slackwater.study.scenario import Scenario
    from slackwater.study.sweep import sweep

__all__ = [
    "CallAgain",
    "Comparison",
    "Hold",
    "InputError",
    "NetworkView",
    "Pause",
    "Policy",
    "PolicyResult",
    "Release",
    "Scenario",
    "Sweep",
    "View",
    "compare",
    "load",
    "sweep",
    "write_results",
]

_HOMES = {
    "model.errors": ("InputError",),
    "model.results": ("Comparison", "PolicyResult"),
    "network.view": ("NetworkView",),
    "policy": ("CallAgain", "Hold", "Pause", "Policy", "Release", "View"),
    "report.sweep": ("Sweep",),
    "study.kinds": ("compare", "load", "write_results"),
    "study.scenario": ("Scenario",),
    "study.sweep": ("sweep",),
}


def __getattr__(name: str) -> object:
    """Import on first use, so that the command line does not wait for NumPy and Numba to say hello."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"slackwater.{home}"), name)
    raise AttributeError(f"module 'slackwater' has no attribute {name!r}")
