"""Sleep as a lever: sites with and without it, and the settings that turn it on in a real cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from slackwater.model.inventory import Platform
from slackwater.model.site import HostGroup, Site, Sleep
from slackwater.model.units import MINUTE_MS, SECOND_MS, format_duration

_GUESS = Sleep(power_w=10.0, after_ms=10 * MINUTE_MS, wake_ms=3 * MINUTE_MS)


def could_sleep(sites: Sequence[Site]) -> bool:
    return bool(_sleepers(sites))


def already_sleeps(sites: Sequence[Site]) -> bool:
    return could_sleep(sites) and all(group.sleep for group in _sleepers(sites))


def awake(sites: Sequence[Site]) -> tuple[Site, ...]:
    return _with_sleep(sites, lambda group: None)


def sleeping(sites: Sequence[Site]) -> tuple[Site, ...]:
    return _with_sleep(sites, _sleep_of)


def assumptions(sites: Sequence[Site]) -> Iterator[str]:
    if not could_sleep(sites):
        yield "Sleep was not tried, as all hosts are rented or have a background load."
    for sleep, given in dict.fromkeys((_sleep_of(g), bool(g.sleep)) for g in _sleepers(sites)):
        yield (
            f"Sleep: an empty host drops to {sleep.power_w:g} W after {format_duration(sleep.after_ms)}, and "
            f"takes {format_duration(sleep.wake_ms)} to wake."
            + ("" if given else " That is a guess: set `sleep` on the hosts.")
        )


def settings(sites: Sequence[Site], platform: Platform | None) -> dict[Platform, tuple[str, ...]]:
    """For the platform that the log came from, or else both. They suit the slowest of the hosts."""
    sleeps = [_sleep_of(group) for group in _sleepers(sites)]
    if not sleeps:
        return {}
    after_s = max(1, max(sleep.after_ms for sleep in sleeps) // SECOND_MS)
    give_up_s = max(60, 2 * max(sleep.wake_ms for sleep in sleeps) // SECOND_MS)
    lines: dict[Platform, tuple[str, ...]] = {
        "slurm": (
            "# In slurm.conf; then restart slurmctld. Both programs are yours to write.",
            "SuspendProgram=/usr/local/sbin/power-off-nodes",
            "ResumeProgram=/usr/local/sbin/power-on-nodes",
            f"SuspendTime={after_s}",
            "SuspendTimeout=120",
            f"ResumeTimeout={give_up_s}",
        ),
        "kubernetes": (
            "# Flags of the cluster autoscaler, with node groups that may shrink to zero.",
            f"--scale-down-unneeded-time={after_s}s",
            f"--scale-down-delay-after-add={after_s}s",
            "# An annotation on jobs' pods, so that only empty nodes go.",
            'cluster-autoscaler.kubernetes.io/safe-to-evict: "false"',
        ),
    }
    return {platform: lines[platform]} if platform else lines


def _sleepers(sites: Sequence[Site]) -> list[HostGroup]:
    return [group for site in sites for group in site.hosts if _could(site, group)]


def _could(site: Site, group: HostGroup) -> bool:
    """Rented hosts are not ours to switch off, and those with a background load never empty."""
    return not site.rent and not group.background


def _sleep_of(group: HostGroup) -> Sleep:
    return group.sleep or replace(_GUESS, power_w=min(_GUESS.power_w, group.power.idle_w))


def _with_sleep(sites: Sequence[Site], sleep_of: Callable[[HostGroup], Sleep | None]) -> tuple[Site, ...]:
    return tuple(
        replace(
            site, hosts=tuple(replace(g, sleep=sleep_of(g)) if _could(site, g) else g for g in site.hosts)
        )
        for site in sites
    )
