"""The heap in the innermost loop. It has an entry for each busy link, not for each packet.

Taking the top leaves it vacant, since most events add another, and one sift then does for both.
Entries past the end are NEVER_PS, so that choosing a child needs no branch.
"""

import numpy as np

from slackwater.model.kernel import inlined
from slackwater.network.state import NEVER_PS, Network

_ONE = np.uint64(1)


@inlined
def add(n: Network, at_ps: int, subject: int) -> None:
    g = n.globals[0]
    if g.top_is_vacant:
        g.top_is_vacant = False
        _sink(n, at_ps, subject)
        return
    g.agenda_size += 1
    times_ps, subjects, place = n.agenda_ps, n.agenda, np.uint64(g.agenda_size)
    while times_ps[place >> _ONE] > at_ps:  # entry 0 is earlier than any
        times_ps[place], subjects[place] = times_ps[place >> _ONE], subjects[place >> _ONE]
        place >>= _ONE
    times_ps[place], subjects[place] = at_ps, subject


@inlined
def fill_top(n: Network) -> None:
    g = n.globals[0]
    if g.top_is_vacant:
        last, g.top_is_vacant = g.agenda_size, False
        at_ps, n.agenda_ps[last] = n.agenda_ps[last], NEVER_PS
        g.agenda_size -= 1
        if last > 1:
            _sink(n, at_ps, n.agenda[last])


@inlined
def _sink(n: Network, at_ps: int, subject: int) -> None:
    times_ps, subjects, place = n.agenda_ps, n.agenda, _ONE
    while True:
        left = place + place
        child = left + np.uint64(times_ps[left + _ONE] < times_ps[left])
        if times_ps[child] > at_ps:
            break
        times_ps[place], subjects[place] = times_ps[child], subjects[child]
        place = child
    times_ps[place], subjects[place] = at_ps, subject
