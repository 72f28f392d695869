from builders import column, hosts, job, results, scenario, site, starts


def test_a_partition_keeps_its_own_hosts_and_its_queue_holds_up_no_other():
    cluster = site(hosts(partitions="a"), hosts(partitions="b"), queue="fifo")
    assert starts([job(0, 1, 4, partition=name) for name in "aab"], cluster) == [0, 1, 0]


def test_partitions_that_share_hosts_share_a_queue_and_reserve_only_their_own():
    cluster = site(hosts(partitions=["a", "b"]), hosts(partitions="b"))
    jobs = [job(0, 3, 2, partition="a"), job(0, 1, 4, partition="b"), job(0, 1, 4, partition="a")]
    # The long job may not take the spare cores that the third is waiting for.
    assert starts([*jobs, job(0, 9, 2, partition="a"), job(0, 9, 4, partition="b")], cluster) == [
        0,
        0,
        3,
        4,
        1,
    ]


def test_a_job_of_a_partition_that_no_host_names_runs_in_the_largest():
    jobs, cluster = (
        [job(cores=8, partition="retired"), job(partition="a")],
        site(hosts(partitions="a"), hosts(2, partitions="b")),
    )
    assert starts(jobs, cluster) == [0, 0]
    assert "No host is listed for retired" in "".join(scenario(jobs, cluster).assumptions)


def test_a_site_that_names_no_partition_takes_any_job():
    sites = site(hosts(partitions="a")), site(name="cloud")
    (result,) = results([job(partition="a")], *sites, policies=[{"use": "only-site", "site": "cloud"}])
    assert column(result, "site") == ["cloud"]


def test_partitions_under_one_quota_take_turns():
    cluster = site(hosts(partitions="a"), hosts(partitions="b"), rent={"quota": {"cores": 4}})
    assert starts([job(0, 1, 4, partition=name) for name in "ab"], cluster) == [0, 1]


def test_jobs_may_take_their_hosts_whole():
    jobs = [job(0, 1, 2, hosts=2), job(0, 1, 1, hosts=1)]
    assert starts(jobs, site(hosts(2)), jobs={"whole_hosts": True}) == [0, 1]
