"""The present. Only what talks to the outside world may ask for it."""

import time


def now_ms() -> int:
    return time.time_ns() // 1_000_000
