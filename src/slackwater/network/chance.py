"""Random draws within kernels."""

import numpy as np

from slackwater.model.kernel import subkernel
from slackwater.network.state import Network


@subkernel
def draw(n: Network) -> float:
    """From 0 up to 1: the high bits of Knuth's 64-bit congruential generator."""
    g = n.globals[0]
    g.random = g.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(g.random >> np.uint64(11)) / 2.0**53
