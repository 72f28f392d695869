"""Results to terminal tables and self-contained HTML pages."""

from slackwater.report.folder import write_results
from slackwater.report.terminal import print_comparison
from slackwater.report.wording import sweep_notes, verdict

__all__ = ["print_comparison", "sweep_notes", "verdict", "write_results"]
