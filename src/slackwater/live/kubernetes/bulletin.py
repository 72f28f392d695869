"""What the leader posts on its Lease, for every replica's webhook."""

import json
from typing import NamedTuple

from slackwater.live.keys import KubernetesKeys
from slackwater.live.kubernetes.api import Object, path_of
from slackwater.model.units import SECOND_MS, parse_instant_ms

BULLETIN = "slackwater/bulletin"
RENEWALS = 7  # in one duration of the Lease
_LEASES = "/apis/coordination.k8s.io/v1/leases"


class Bulletin(NamedTuple):
    holding: bool = False  # someone is there to release what is held
    greenest: tuple[str, ...] = ()  # sites, in that order


def lease_path(keys: KubernetesKeys) -> str:
    return path_of(_LEASES, keys.namespace, keys.name)


def bulletin_of(lease: Object, now_ms: int) -> Bulletin:
    """That of a dead leader says nothing."""
    spec, posted = lease.get("spec", {}), lease.get("metadata", {}).get("annotations", {}).get(BULLETIN)
    if not (posted and spec.get("holderIdentity")):
        return Bulletin()
    if now_ms > parse_instant_ms(spec["renewTime"]) + spec["leaseDurationSeconds"] * SECOND_MS:
        return Bulletin()
    holding, greenest = json.loads(posted)
    return Bulletin(holding, tuple(greenest))
