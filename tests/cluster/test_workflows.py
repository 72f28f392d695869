from builders import column, job, outage, results, site, starts


def test_a_job_starts_when_its_last_parent_completes_and_joins_the_queue_at_the_back():
    diamond = [job(), job(0, 1, parents=[0]), job(0, 2, parents=[0]), job(0, 1, 4, parents=[1, 2])]
    assert starts([*diamond, job(2.5, 1, 4)], site(queue="fifo")) == [0, 1, 1, 4, 3]


def test_a_child_may_be_submitted_after_its_parent_has_finished_or_before_it_exists():
    assert starts([job(0), job(0, parents=[3]), job(5, parents=[0]), job(7)]) == [0, 8, 5, 7]


def test_the_descendants_of_a_job_that_does_not_complete_are_cancelled():
    jobs = [job(0, 5), job(0, parents=[0]), job(0, parents=[1]), job(9, parents=[0])]
    (result,) = results(jobs, site(failures=outage(2, 1)), jobs={"retries": 0})
    assert column(result, "state") == ["failed", "cancelled", "cancelled", "cancelled"]
    assert (column(result, "finished"), result.jobs_failed) == ([2, 2, 2, 9], 4)
