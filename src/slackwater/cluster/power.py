"""What jobs add to a site's draw: on average, for policies, and at most, for a power cap."""

import math

import numpy as np

from slackwater.cluster.state import MILLI
from slackwater.meter.curves import power_w
from slackwater.meter.load import idle_hosts_w
from slackwater.model.arrays import Floats, Ints, Table
from slackwater.model.errors import InputError
from slackwater.model.power import PowerModel
from slackwater.model.site import HostGroup, Site

_SHARES = np.union1d(np.geomspace(1e-6, 1, 300), np.arange(1, 257) / 256)


def idle_w(site: Site) -> float:
    """What the site is charged for with no job and every host awake."""
    return 0.0 if site.rent else site.pue * (float(idle_hosts_w(site).sum()) + site.background_w)


def asleep_w(site: Site) -> float:
    """The same with every host asleep that can be."""
    hosts_w = sum(g.count * g.sleep.power_w for g in site.hosts if g.sleep)
    hosts_w += idle_hosts_w(site) @ np.repeat(
        [not g.sleep for g in site.hosts], [g.count for g in site.hosts]
    )
    return 0.0 if site.rent else site.pue * (float(hosts_w) + site.background_w)


def room_under_cap_w(site: Site) -> float:
    """What the cap leaves for jobs."""
    if site.power_cap_w is None:
        return np.inf
    if site.power_cap_w <= idle_w(site):
        raise InputError(
            f"{site.name} draws {idle_w(site):,.0f} W when idle, so its `power_cap` leaves nothing for jobs."
        )
    return site.power_cap_w - idle_w(site)


def most_added_w(jobs: Table, site: Site, serves: Table) -> Ints:
    """The most that each job could add, on any hosts of its partition. Zero where there is no cap to keep."""
    most_w = np.zeros(len(jobs))
    for group, partitions in zip(site.hosts, serves.T, strict=True) if site.power_cap_w else ():
        added_w = _most_w(group.power, jobs["cores"] / MILLI / group.cores_for_jobs, group.background)
        if group.gpu_power:
            added_w += _most_w(group.gpu_power, jobs["gpus"] / MILLI / (group.gpu_cores or 1), 0.0)
        could_run = partitions[jobs["partition"]] & ((jobs["gpus"] == 0) | (group.gpus > 0))
        most_w = np.maximum(most_w, added_w * could_run)
    return np.ceil(site.pue * most_w - 1e-6).astype(np.int64)


def core_w(group: HostGroup, site: Site, utilisation: float) -> float:
    """What the site draws more for each core that jobs hold, if they fill whole hosts."""
    return _added_w(group, site, 1.0, utilisation) / group.cores_for_jobs


def curve_exponent(group: HostGroup, site: Site, utilisation: float) -> float:
    """Of the power law that meets the curve at a quarter of a host and at a whole one."""
    quarter_w, whole_w = (_added_w(group, site, share, utilisation) for share in (0.25, 1.0))
    return max(math.log(quarter_w / whole_w, 0.25), 0.01) if min(quarter_w, whole_w) > 0 else 1.0


def gpu_w(group: HostGroup, site: Site, utilisation: float) -> float:
    """Likewise for each GPU."""
    if not group.gpu_power:
        return 0.0
    spared_w = 0.0 if site.rent or group.sleep else power_w(group.gpu_power, 0)
    return (power_w(group.gpu_power, utilisation) - spared_w) / (group.gpu_cores or 1)


def _added_w(group: HostGroup, site: Site, share: float, utilisation: float) -> float:
    """By jobs that hold a share of a host which would otherwise have none."""
    awake_w = power_w(group.power, group.background)
    busy_w = power_w(group.power, group.background + share * utilisation * (1 - group.background))
    if site.rent:
        return busy_w - (1 - share) * awake_w
    return busy_w - (group.sleep.power_w if group.sleep else awake_w)


def _most_w(model: PowerModel, processors: Floats, background: float) -> Floats:
    """A share counts at the steepest mean slope of any larger one, so that sharers cover their sum."""
    loads = background + _SHARES * (1 - background)
    added_w = np.array([power_w(model, load) for load in loads]) - power_w(model, background)
    steepest_w = np.maximum.accumulate((added_w / _SHARES)[::-1])[::-1]
    whole, share = np.divmod(processors, 1)
    return np.asarray(
        whole * added_w[-1] + share * steepest_w[(_SHARES.searchsorted(share, "right") - 1).clip(0)]
    )
