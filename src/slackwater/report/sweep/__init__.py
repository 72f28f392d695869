"""A sweep's runs to means and intervals, a tidy table, the terminal and a page."""

from slackwater.report.sweep.folder import write_sweep
from slackwater.report.sweep.results import Sweep, SweepRun, label

__all__ = ["Sweep", "SweepRun", "label", "write_sweep"]
