"""The compiled engine against textbook schedulers in plain Python, and against queueing theory."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import hosts, hours, job, replayed, site, starts
from slackwater.model.spans import Activity


def job_lists(**columns):
    one = st.builds(job, at=st.integers(0, 30), runs=st.integers(1, 12), **columns)
    return st.lists(one, min_size=1, max_size=40).map(lambda jobs: sorted(jobs, key=lambda job: job["at"]))


def plain_easy(jobs, nodes):
    """Lifka's algorithm, for nodes that are all alike."""
    began, queue, now = {}, [], 0
    while len(began) < len(jobs):
        queue += [j for j, job in enumerate(jobs) if job["at"] == now]
        running = [j for j in began if began[j] + jobs[j]["runs"] > now]
        free = nodes - sum(jobs[j]["cores"] for j in running)
        while queue and jobs[queue[0]]["cores"] <= free:
            running.append(queue.pop(0))
            began[running[-1]], free = now, free - jobs[running[-1]]["cores"]
        if queue:
            ends = {j: began[j] + jobs[j]["requested"] for j in running}
            spare = {
                t: free + sum(jobs[j]["cores"] for j in ends if ends[j] <= t) - jobs[queue[0]]["cores"]
                for t in ends.values()
            }
            shadow = min(t for t in spare if spare[t] >= 0)
            extra = spare[shadow]
            for j in queue[1:]:
                short = now + jobs[j]["requested"] <= shadow
                if jobs[j]["cores"] <= (free if short else min(free, extra)):
                    began[j], free = now, free - jobs[j]["cores"]
                    extra -= 0 if short else jobs[j]["cores"]
                    queue.remove(j)
        now += 1
    return [began[j] for j in range(len(jobs))]


@pytest.mark.parametrize("group", [hosts(16, 1), hosts(1, 16)])
@pytest.mark.parametrize("seed", range(100))
def test_backfill_starts_every_job_when_textbook_easy_does(seed, group):
    at, runs, cores, margin = np.random.default_rng(seed).integers([0, 1, 1, 0], [40, 12, 13, 6], (40, 4)).T
    jobs = [
        job(*row[:3], requested=row[3]) for row in np.c_[np.sort(at), runs, cores, runs + margin].tolist()
    ]
    assert starts(jobs, site(group), jobs={"runtimes": "requested"}) == plain_easy(jobs, 16)


def plain_queue(jobs, sizes, rank, sign):
    """Start the head while it fits, on the fullest host (sign 1) or the emptiest (-1)."""
    placed, now = {}, 0
    while len(placed) < len(jobs):
        queue = [j for j, job in enumerate(jobs) if job["at"] <= now and j not in placed]
        for j in sorted(queue, key=lambda j: rank(jobs[j])):
            used = np.zeros((len(sizes), 2))
            for other, (began, host) in placed.items():
                if began + jobs[other]["runs"] > now:
                    used[host] += jobs[other]["cores"], jobs[other]["memory"]
            need = jobs[j]["cores"], jobs[j]["memory"]
            fitting = [host for host, size in enumerate(sizes) if (used[host] + need <= size).all()]
            if not fitting:
                break
            placed[j] = now, max(fitting, key=lambda host: sign * used[host, 0] / sizes[host][0])
        now += 1
    return [placed[j] for j in range(len(jobs))]


@settings(max_examples=200)
@given(
    job_lists(cores=st.integers(1, 8), memory=st.integers(0, 10)),
    st.sampled_from(["fifo", "ranked"]),
    st.sampled_from(["pack", "spread"]),
)
def test_queue_order_and_placement_match_a_plain_search_of_all_hosts(jobs, queue, placement):
    def rank(job):
        return round(job["at"] + (queue == "ranked") * 1.37 * math.log2(job["cores"] * job["runs"]), 6)

    cluster = site(
        hosts(2, 4, memory="16 MiB"),
        hosts(2, 8, memory="10 MiB"),
        queue={"order": queue, "ageing": "1.37h"},
        placement=placement,
    )
    spans = replayed(jobs, cluster)[1]
    ran = np.sort(spans[spans["activity"] == Activity.RUNNING], order="job")
    expected = plain_queue(jobs, [(4, 16)] * 2 + [(8, 10)] * 2, rank, 1 if placement == "pack" else -1)
    assert list(zip(hours(ran["from_ms"]), ran["host"].tolist(), strict=True)) == expected


@pytest.mark.parametrize(("servers", "load"), [(1, 0.5), (4, 0.7), (16, 0.8)])
def test_an_mmc_queue_waits_as_erlangs_formula_says(servers, load):
    random, count, service_h = np.random.default_rng(servers), 200_000, 0.01
    arrivals = random.exponential(service_h / (load * servers), count).cumsum()
    runs = random.exponential(service_h, count) + 1e-6
    jobs = [job(at, length) for at, length in zip(arrivals.tolist(), runs.tolist(), strict=True)]
    waits_h = replayed(jobs, site(hosts(servers, 1), queue="fifo"))[0].wait_ms / 3.6e6

    offered = load * servers
    all_busy = offered**servers / math.factorial(servers) / (1 - load)
    must_wait = all_busy / (all_busy + sum(offered**k / math.factorial(k) for k in range(servers)))
    assert (waits_h > 0).mean() == pytest.approx(must_wait, rel=0.04)
    assert waits_h.mean() == pytest.approx(must_wait * service_h / (servers - offered), rel=0.08)
