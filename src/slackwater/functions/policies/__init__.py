"""How tightly sandboxes are packed. Each is plain Python, on observations alone, just as a user's own is."""

from collections.abc import Callable, Mapping

from slackwater.functions.policies.baselines import FirstFit, NaiveOvercommit
from slackwater.functions.policies.owl import Owl
from slackwater.functions.protocol import FunctionsPolicy

POLICIES: Mapping[str, Callable[..., FunctionsPolicy]] = {
    "first-fit": FirstFit,
    "naive-overcommit": NaiveOvercommit,
    "owl": Owl,
}
