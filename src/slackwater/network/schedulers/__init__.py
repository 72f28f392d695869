"""On which server a task runs. Each is plain NumPy, called for each task, just as a user's own is."""

from collections.abc import Callable, Mapping

from slackwater.network.schedulers.baselines import Green, Random, RoundRobin
from slackwater.network.schedulers.dens import Dens
from slackwater.network.schedulers.e_stab import EStab
from slackwater.network.view import Scheduler

SCHEDULERS: Mapping[str, Callable[..., Scheduler]] = {
    "round-robin": RoundRobin,
    "random": Random,
    "green": Green,
    "dens": Dens,
    "e-stab": EStab,
}
