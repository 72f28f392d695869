"""Many runs of a scenario or an OpenDC experiment: planned, shared among workers, kept and resumed."""

from slackwater.study.sweep.axes import parse_axes
from slackwater.study.sweep.runner import sweep

__all__ = ["parse_axes", "sweep"]
