"""OpenDC's experiment files, as settings of our own engine."""

from slackwater.study.opendc.experiment import Case, Experiment, read_experiment, recognises
from slackwater.study.opendc.export import Export, Names
from slackwater.study.opendc.run import run_case, scenario_of
from slackwater.study.opendc.sites import names_of

__all__ = [
    "Case",
    "Experiment",
    "Export",
    "Names",
    "names_of",
    "read_experiment",
    "recognises",
    "run_case",
    "scenario_of",
]
