"""What the planner's kernels work on. Time is in hours since the first slot, and every cost in grams."""

from typing import Final

import numpy as np

from slackwater.model.arrays import record

SLOT_H: Final = 0.5
SLOTS: Final = 572  # 12 days, less the age of a forecast
OUTCOMES: Final = 4  # equally likely run times of a job
RESOURCES: Final = 4  # cores, memory, GPUs, and watts under a cap
NOWHERE: Final = -1
TINY: Final = 1e-9  # for rounding
MINUTES: Final = 90  # past the end of any round

# What is booked is summed three times. Each sum includes the one before.
RELEASED: Final = 0  # jobs in the sites' hands
FIRM: Final = 1  # and those held, and the critical ones expected
ALL: Final = 2  # and the flexible ones expected

# One pool of hosts during one slot.
SLOT = record(
    g_per_kwh=np.float64,  # of the grid
    money_g_per_kwh=np.float64,  # its price, as the carbon that is worth as much
    spare_solar_kw=np.float64,  # beyond what the site draws with no job
    up=np.float64,  # the share of hosts expected to work
    crowded_from=np.float64,  # above this share in use, room has a price
    full_g_per_kwh=np.float64,  # which rises to this when none is left
    # What is booked, as means over the slot:
    used=(np.float64, (ALL + 1, RESOURCES)),  # shares of the pool
    kw=np.float64,
)

# One pool during one minute.
MINUTE = record(
    used=(np.float64, RESOURCES),
    kept=(np.float64, RESOURCES),  # for the critical jobs expected
)

# A job, or a sample of the jobs that are expected to arrive.
TASK = record(
    expected=np.bool_,
    sees=np.int64,  # the sum of bookings that must leave it room
    ready_h=np.float64,  # a later release is a hold
    free_h=np.float64,  # of its parents, if that is later
    home=np.int64,  # the site that it stays at unless another is better
    least_gain_g=np.float64,  # worth the bother of a wait or a pause
    wait_g_per_h=np.float64,
    late_g_per_h=np.float64,
    # The plan for it:
    site=np.int64,  # NOWHERE while it is not booked
    release_h=np.float64,
    start_h=np.float64,  # later than its release, if it must travel or queue
)

# A task at one site.
OPTION = record(
    pool=np.int64,  # NOWHERE if it cannot go there
    lead_h=np.float64,  # from release to start, if there is room
    latest_h=np.float64,  # the last release that is safe
    due_h=np.float64,  # a start after this makes it late
    run_h=(np.float64, OUTCOMES),  # rising
    share=(np.float64, RESOURCES),
    kw=np.float64,
    alone_kw=np.float64,  # more than that, or less, if it has a host to itself
    fixed_g=np.float64,  # a transfer, and the risk of never finishing
    rent_g=np.float64,
    wake_kwh=np.float64,
    awake=np.bool_,  # hosts for it are awake at present
    pause_h=np.float64,
)
