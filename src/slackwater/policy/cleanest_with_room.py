"""The Trento poster's naive baseline."""

from slackwater.policy.greenest_now import GreenestNow


class CleanestWithRoom(GreenestNow):
    """It follows the same rule as the VU thesis' `greenest-now`."""
