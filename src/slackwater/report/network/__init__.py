"""A comparison on a packet network, to terminal tables and a page."""

from slackwater.report.network.page import write_results
from slackwater.report.network.terminal import print_comparison
from slackwater.report.network.wording import sweep_notes

__all__ = ["print_comparison", "sweep_notes", "write_results"]
