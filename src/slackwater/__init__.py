"""A carbon-aware scheduler for datacenters. These names are the public Python API."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slackwater.model.errors import InputError
    from slackwater.model.results import Comparison, PolicyResult
    from slackwater.policy import CallAgain, Hold, Pause, Policy, Release, View
    from slackwater.report import write_results
    from slackwater.report.sweep import Sweep
    from slackwater.study.compare import compare
    from slackwater.study.scenario import Scenario, load
    from slackwater.study.sweep import sweep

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
    "Sweep",
    "View",
    "compare",
    "load",
    "sweep",
    "write_results",
]

_HOMES = (
    *("model.errors", "model.results", "policy", "report", "report.sweep"),
    *("study.scenario", "study.compare", "study.sweep"),
)


def __getattr__(name: str) -> object:
    """Import on first use, so that the command line does not wait for NumPy and Numba to say hello."""
    if name in __all__:
        for home in _HOMES:
            found = getattr(import_module(f"slackwater.{home}"), name, None)
            if found and not isinstance(found, ModuleType):  # `report.sweep` is not the function
                return found
    raise AttributeError(f"module 'slackwater' has no attribute {name!r}")
