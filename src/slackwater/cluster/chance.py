"""Random draws within kernels."""

import numpy as np

from slackwater.model.arrays import Row
from slackwater.model.kernel import subkernel


@subkernel
def draw_below(stream: Row, limit: int) -> int:
    """`stream.random` is the state of Knuth's 64-bit congruential generator, whose high bits are used."""
    stream.random = stream.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(np.int64(stream.random >> np.uint64(33)) % limit)
