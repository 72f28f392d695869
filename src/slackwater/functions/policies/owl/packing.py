"""Placement by profile, offline: how many VMs of which profile, and which present VM each becomes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from slackwater.functions.policies.owl.profiles import Mix
from slackwater.model.arrays import Floats


class Planned(NamedTuple):
    profile: Mix
    counts: Counter[int]


def pack(sandboxes: Mapping[int, int], profiles: Sequence[Mix], size: Floats) -> list[Planned]:
    """`profiles` are by falling utilisation, and each function is in one. Full VMs come first."""
    left, plan = Counter(sandboxes), []
    for profile in profiles:
        for _ in range(min(left[function] // count for function, count in profile)):
            plan.append(Planned(profile, Counter(dict(profile))))
            left -= plan[-1].counts
    while left:
        best = max(profiles, key=lambda profile: sum(size[f] * min(left[f], count) for f, count in profile))
        plan.append(Planned(best, left & Counter(dict(best))))
        left -= plan[-1].counts
    return plan


def assign(plan: Sequence[Planned], present: Mapping[int, Counter[int]]) -> list[int | None]:
    """The VM for each that is planned, or None for a new one. Those that keep most sandboxes choose first."""
    unassigned, assigned = dict(present), dict[int, int]()

    def best(planned: Planned) -> tuple[int, int]:
        kept = (((planned.counts & counts).total(), vm) for vm, counts in unassigned.items())
        return max(kept, key=lambda each: each[0])

    for at in sorted(range(len(plan)), key=lambda at: -best(plan[at])[0])[: len(present)]:
        assigned[at] = best(plan[at])[1]
        del unassigned[assigned[at]]
    return [assigned.get(at) for at in range(len(plan))]
