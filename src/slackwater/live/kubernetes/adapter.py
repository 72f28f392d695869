"""A Kubernetes cluster, as the control loop knows it."""

import json
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from slackwater.live.cluster import Action, ClusterError, Host, Order, Phase, Request, Stint, Work
from slackwater.live.config import Config
from slackwater.live.kubernetes import marks, patches, terms
from slackwater.live.kubernetes.api import CRON_JOBS, JOBS, NAMESPACES, NODES, PODS, Api, Object
from slackwater.live.kubernetes.courier import Courier, Errand
from slackwater.live.kubernetes.gists import Pod, Unit, job_gist, node_gist, pod_gist
from slackwater.live.kubernetes.mirror import Mirror
from slackwater.live.kubernetes.nodes import Nodes
from slackwater.live.kubernetes.objects import own
from slackwater.live.kubernetes.schedules import period_ms
from slackwater.model import clock
from slackwater.model.units import format_instant

_LONGEST_LIST_S = 100


class KubernetesCluster:
    def __init__(self, config: Config, api: Api, dry_run: bool) -> None:
        assert config.kubernetes
        self._config, self._keys = config, config.kubernetes
        self._stopped, by_extender = threading.Event(), self._keys.mode == "extender"
        self._pods = Mirror(api, PODS, partial(pod_gist, by_extender=by_extender), self._stopped)
        self._jobs = Mirror(api, JOBS, job_gist, self._stopped)
        self._node_mirror = Mirror(api, NODES, node_gist, self._stopped)
        self._cron_periods_ms = Mirror(api, CRON_JOBS, period_ms, self._stopped)
        self._namespaces = Mirror(api, NAMESPACES, _name_if_enabled, self._stopped)
        self._courier = None if dry_run else Courier(api, self._stopped)
        self._nodes, self._enabled = Nodes([], config.site_names), set[str | None]()
        self._units: dict[str, Unit] = {}
        self._stints: dict[str, dict[str, Stint]] = defaultdict(
            dict
        )  # by the uid of the unit, then of the pod
        self._listed: dict[str, Work] = {}  # until they end
        self._ended: set[str] = set()  # until they are deleted

    def changes(self) -> list[Work]:
        self._require_up_to_date()
        if self._node_mirror.changes():
            self._nodes = Nodes(list(self._node_mirror.items.values()), self._config.site_names)
        if self._namespaces.changes():
            self._enabled = {*self._namespaces.items.copy().values()}
        now_ms, jobs, pods = clock.now_ms(), self._jobs.changes(), self._pods.changes()
        units = jobs | {uid: (pod.unit, present) for uid, (pod, present) in pods.items() if pod.unit}
        self._units |= {uid: unit for uid, (unit, _) in units.items()}
        gone = {uid for uid, (_, present) in units.items() if not present}
        touched = [self._note_stint(uid, pod, present, now_ms) for uid, (pod, present) in pods.items()]
        works = [
            self._work(uid, uid in gone, now_ms) for uid in dict.fromkeys([*units, *filter(None, touched)])
        ]
        for uid in gone:
            del self._units[uid]
            self._ended.discard(uid)
            self._stints.pop(uid, None)
        return [work for work in works if work]

    def hosts(self) -> list[Host]:
        services: dict[str, float] = defaultdict(float)
        for pod in list(self._pods.items.values()):
            if pod.part_of is None and not pod.has_ended:
                services[pod.node] += pod.cores
        return [
            Host(
                n.name, site, n.size.cores, n.size.memory_mib, int(n.size.gpus), (), services[n.name], n.is_up
            )
            for site, nodes in self._nodes.at.items()
            for n in nodes
        ]

    def carry_out(self, orders: Sequence[Order]) -> None:
        assert self._courier
        for order in orders:
            item = partial(self._to_patch, order.key)
            if order.action is Action.RELEASE:
                selector = self._selector(order) if self._keys.strict_sites else None
                change = partial(patches.release, reason=order.reason, site=order.site, selector=selector)
                plain = partial(patches.release, reason=order.reason)
                errand = Errand(item, change, ("Released", order.reason), if_refused=plain)
            elif order.action is Action.PAUSE:
                errand = Errand(item, partial(patches.pause, order=order), ("Paused", order.reason))
            else:
                errand = Errand(item, partial(patches.hold, order=order), self._event_of_hold(order))
            self._courier.send(order.key, errand, urgent=order.action is not Action.HOLD)

    def close(self) -> None:
        self._stopped.set()

    def _require_up_to_date(self) -> None:
        for mirror in (self._pods, self._jobs, self._node_mirror, self._cron_periods_ms, self._namespaces):
            if not mirror.tried.wait(_LONGEST_LIST_S) or mirror.error:
                raise ClusterError(str(mirror.error or "the API server is slow to list its objects."))

    def _note_stint(self, uid: str, pod: Pod, present: bool, now_ms: int) -> str | None:
        """Return the uid of its unit. A Job keeps the stints of pods that are deleted."""
        if not pod.part_of or not pod.started_ms or not pod.node or pod.part_of in self._ended:
            return None
        stints = self._stints[pod.part_of]
        if uid not in stints or stints[uid].to_ms is None:
            to_ms = max(pod.ended_ms or now_ms, pod.started_ms) if pod.has_ended or not present else None
            stints[uid] = Stint(pod.node, pod.started_ms, to_ms, pod=pod.name)
        if not present and pod.part_of not in self._units:  # its Job went first
            del self._stints[pod.part_of]
        return pod.part_of

    def _work(self, uid: str, is_gone: bool, now_ms: int) -> Work | None:
        """None if there is nothing new to say."""
        unit, before = self._units.get(uid), self._listed.get(uid)
        if unit and unit.latest_ms and not unit.is_held and self._courier:
            self._remove_marks(self._courier, uid)
        if not unit or uid in self._ended or (unit.is_suspended and not unit.is_held and not before):
            return None
        request = self._request(uid, unit, before, now_ms)
        share = unit.size.cores / request.cores  # of what it first asked for, since a Job may be scaled
        stints = [replace(stint, share=share) for stint in self._stints.get(uid, {}).values()]
        if phase := unit.ending or (Phase.CANCELLED if is_gone else None):
            stints = [replace(stint, to_ms=stint.to_ms or max(now_ms, stint.from_ms)) for stint in stints]
        elif unit.is_held:
            phase = Phase.HELD
        else:
            phase = Phase.RUNNING if any(stint.to_ms is None for stint in stints) else Phase.QUEUED
        self._listed[uid] = work = Work(request, phase, tuple(stints))
        if phase.ended:
            self._ended.add(uid)
            self._stints.pop(uid, None)
            del self._listed[uid]
        return None if work == before else work

    def _request(self, uid: str, unit: Unit, before: Work | None, now_ms: int) -> Request:
        """What it asked for stands, but a pause or its owner may move its latest start."""
        since_ms = now_ms if unit.terms.pausable else unit.created_ms
        marked_ms = unit.latest_ms and min(unit.latest_ms, since_ms + self._config.jobs.max_slack)
        if before:
            return replace(before.request, latest_ms=marked_ms or before.request.latest_ms)
        latest_ms, sites = (
            marked_ms or self._latest_ms(unit),
            self._nodes.sites_for(unit.constraints, unit.size),
        )
        return Request(
            key=uid,
            id=f"{unit.namespace}/{unit.name}",
            submitted_ms=unit.created_ms,
            cores=unit.pods * unit.size.cores,
            memory_mib=unit.pods * unit.size.memory_mib,
            gpus=unit.pods * unit.size.gpus,
            requested_ms=unit.terms.duration_ms,
            latest_ms=latest_ms,
            deadline_ms=unit.terms.deadline_ms,
            pausable=unit.terms.pausable and latest_ms is not None,
            sites=sites,
            movable=latest_ms is not None and unit.may_move and bool(sites),
            name=unit.family,
            namespace=unit.namespace,
        )

    def _latest_ms(self, unit: Unit) -> int | None:
        """As the webhook would have set it."""
        if not unit.may_wait or not (unit.namespace in self._enabled if unit.choice is None else unit.choice):
            return None
        period = self._cron_periods_ms.items.get(unit.cron_job, 0) if unit.cron_job else None
        slack_ms = terms.slack_ms(unit.terms, self._config.jobs, unit.created_ms, period)
        return unit.created_ms + slack_ms if slack_ms else None

    def _selector(self, order: Order) -> dict[str, str] | None:
        """Only for a site that still has a node for it."""
        unit = self._units.get(order.key)
        if not unit or unit.is_tied or order.site not in self._nodes.sites_for(unit.constraints, unit.size):
            return None
        return self._nodes.selector_for(str(order.site))

    def _to_patch(self, uid: str) -> Object | None:
        pod = self._pods.items.get(uid)
        unit = pod.unit if pod else self._jobs.items.get(uid)
        return json.loads(unit.to_patch) if unit and unit.to_patch else None

    def _event_of_hold(self, order: Order) -> tuple[str, str] | None:
        """Only the first. Its annotations follow each change of plan."""
        unit = self._units.get(order.key)
        if not unit or marks.UNTIL.encode() in unit.to_patch:
            return None
        return (
            "Held",
            f"{order.reason} It is released by {format_instant(unit.latest_ms or 0)} at the latest.",
        )

    def _remove_marks(self, courier: Courier, uid: str) -> None:
        """Its owner released it. Were they to suspend it later, it would look like ours."""
        courier.send(uid, Errand(partial(self._to_patch, uid), patches.unmark, None), urgent=True)


def _name_if_enabled(namespace: Object) -> str | None:
    return namespace["metadata"]["name"] if own(namespace, "labels").get(marks.ENABLED) == "true" else None
