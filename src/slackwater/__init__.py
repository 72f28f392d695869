"""A carbon-aware scheduler for datacenters. These names are the public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slackwater.model.errors import InputError
    from slackwater.model.results import Comparison, PolicyResult
    from slackwater.policy import CallAgain, Hold, Pause, Policy, Release, View
    from slackwater.report import write_results
    from slackwater.study.compare import compare
    from slackwater.study.scenario import Scenario, load

__all__ = [
    "CallAgain",
    "Comparison",
    "Hold",
    "InputError",
    "Pause",
    "Policy",
    "PolicyResult",
    "Release",
    "Scenario",
    "View",
    "compare",
    "load",
    "write_results",
]

_HOMES = ("model.errors", "model.results", "policy", "report", "study.scenario", "study.compare")


def __getattr__(name: str) -> object:
    """Import on first use, so that the command line does not wait for NumPy and Numba to say hello."""
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"slackwater.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'slackwater' has no attribute {name!r}")
