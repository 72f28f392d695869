"""The simulated batch cluster. `driver` runs a policy against it; `engine` is its compiled event loop."""

from slackwater.cluster.driver import Replay
from slackwater.cluster.outcomes import Outcomes
from slackwater.cluster.state import JobState

__all__ = ["JobState", "Outcomes", "Replay"]
