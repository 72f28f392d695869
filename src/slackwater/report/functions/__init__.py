"""A comparison on a serverless platform, to terminal tables and a page."""

from slackwater.report.functions.page import write_results
from slackwater.report.functions.terminal import print_comparison
from slackwater.report.functions.wording import sweep_notes

__all__ = ["print_comparison", "sweep_notes", "write_results"]
