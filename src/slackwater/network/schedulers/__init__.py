"""On which server a task runs. Each is plain NumPy, called for each task, just as a user's own is."""

from slackwater.model.catalogue import Catalogue
from slackwater.network.view import Scheduler

SCHEDULERS = Catalogue[Scheduler](__name__)
