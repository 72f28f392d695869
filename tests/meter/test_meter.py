import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from builders import column, grid_of, hosts, job, log_of, ms, replayed, results, scenario, site
from slackwater import compare
from slackwater.model.jobs import Usage
from slackwater.model.power import Curve
from slackwater.model.spans import Activity
from strategies import scenarios

SPEC = [f"{watts} W" for watts in (50, 90, 100, 110, 120, 130, 140, 160, 180, 200, 230)]


@pytest.mark.parametrize(
    ("power", "load", "watts"),
    [
        ({"curve": "constant", "peak": "200 W"}, 0.25, 200),
        ({"curve": "linear", "idle": "100 W", "peak": "200 W"}, 0.25, 125),
        ({"curve": "sqrt", "idle": "100 W", "peak": "200 W"}, 0.25, 150),
        ({"curve": "square", "idle": "100 W", "peak": "200 W"}, 0.5, 125),
        ({"curve": "cubic", "idle": "100 W", "peak": "200 W"}, 0.5, 112.5),
        ({"curve": "exponential", "idle": "198 W", "peak": "301 W"}, 0.3, 236.686),
        ({"curve": "exponential", "idle": "198 W", "peak": "301 W"}, 1, 294.030),
        ({"curve": "exponential-dvfs", "idle": "0 W", "peak": "200 W", "shape": 0.125}, 0.5, 75.712),
        ({"curve": "calibrated", "idle": "0 W", "peak": "200 W", "shape": 1.5}, 0.25, 75),
        ({"points": SPEC}, 0.05, 70),
        ({"points": SPEC}, 1, 230),
        ({"points": {"0%": "10 W", "20%": "60 W", "100%": "100 W"}}, 0.6, 80),
    ],
)
def test_power_curves(power, load, watts):
    (result,) = results([job(cores=4 * load)], site(hosts(power=power)))
    assert 1000 * result.energy_kwh == pytest.approx(watts, abs=1e-3)


def test_a_job_within_one_interval_is_charged_that_value_not_a_line_to_the_next():
    (result,) = results([job(0.25, 0.5, 4)], site(grid=grid_of([100, 300])))
    assert result.work_carbon_kg / result.work_energy_kwh == pytest.approx(0.1)


def test_a_long_job_is_charged_over_its_whole_run_with_uneven_steps_weighted_by_time():
    grid = grid_of([100, 900, 500, 100])
    grid.g_per_kwh.edges_ms[1:4] = grid.g_per_kwh.from_ms + ms([0.5, 0.75, 1])
    (result,) = results([job(0, 2, 4)], site(grid=grid))
    assert 1000 * result.work_carbon_kg == pytest.approx(0.1 * (50 + 225 + 125 + 100))


def test_jobs_share_a_hosts_power_by_their_usage_at_each_instant():
    # Alone, job 0 draws sqrt(1/4) = 50 W. Together they draw 100 W, a quarter of it job 0's.
    cluster = site(hosts(power={"curve": "sqrt", "idle": "100 W", "peak": "200 W"}))
    (result,) = results([job(0, 2, 1), job(1, 1, 3)], cluster)
    assert column(result, "work_energy_kwh") == pytest.approx([0.075, 0.075])
    assert (result.energy_kwh, result.peak_kw) == pytest.approx((0.35, 0.2))


def test_usage_samples_play_at_the_hosts_speed_and_cannot_exceed_its_peak():
    usage = Usage(np.array([0, 3]), ms([2, 4, 6]), np.array([0.5, 0, 3]))
    (result,) = results(log_of([job(0, 6, 2)], usage=usage), site(hosts(speed=2), grid=grid_of([1, 10, 100])))
    assert 1000 * result.work_carbon_kg == pytest.approx(0.025 * 1 + 0.1 * 100)


def test_background_load_is_not_work():
    group = hosts(background="25%", power={"curve": "square", "idle": "100 W", "peak": "260 W"})
    (result,) = results([job()], site(group, background="1 kW"))
    assert (result.energy_kwh, result.work_energy_kwh) == pytest.approx((1.14, 0.03))


def test_a_rented_site_is_charged_only_for_what_jobs_hold():
    group = hosts(50, gpus=2, gpu_power={"idle": "40 W", "peak": "240 W"})
    rent = {"price": "0.05 /core-hour", "gpu_price": "2 /GPU-hour"}
    (result,) = results([job(0, 2, 1, gpus=0.5), job(5, 1, 4)], site(group, rent=rent))
    assert result.work_energy_kwh == pytest.approx(2 * (0.025 + 0.1) + 0.1)
    assert result.energy_kwh - result.work_energy_kwh == pytest.approx(2 * (0.025 + 0.02) + 0.1)
    assert result.cost == pytest.approx(6 * 0.05 + 2)


def test_the_peak_is_of_all_sites_at_one_instant():
    (result,) = results([job(0, 1, 4, site="a"), job(1, 1, 4, site="b")], site(), site(name="b"))
    assert result.peak_kw == pytest.approx(0.3)


def plain_watts(model, load):
    load = min(load, 1)
    rise = {
        Curve.CONSTANT: 1,
        Curve.LINEAR: load,
        Curve.SQRT: load**0.5,
        Curve.SQUARE: load**2,
        Curve.CUBIC: load**3,
        Curve.EXPONENTIAL: (1 + load - math.exp(-2 * load)) / 2,
    }
    return model.idle_w + (model.peak_w - model.idle_w) * rise[model.curve]


def plain_level(log, span, instant_ms, kind):
    first, end = log.usage.first[span["job"] : span["job"] + 2] if log.usage else (0, 0)
    if first == end:
        return 1
    levels = getattr(log.usage, kind)[first:end]
    progress_ms = span["progress_ms"] + (instant_ms - span["from_ms"]) * span["speed"]
    return (
        levels.max()
        if span["activity"] == Activity.SAVING
        else levels[log.usage.end_ms[first:end] > progress_ms][0]
    )


def plain_job_grams(built, spans, step_ms):
    """Adds up small steps of time, processor by processor."""
    log, grams = built.workload.log, np.zeros(len(built.workload.log))
    groups = [(site, group) for site in built.sites for group in site.hosts for _ in range(group.count)]
    busy = spans[np.isin(spans["activity"], [Activity.RUNNING, Activity.SAVING])]
    for host, (where, group) in enumerate(groups):
        mine = busy[busy["host"] == host]
        instants = {t + step_ms / 2 for span in mine for t in range(span["from_ms"], span["to_ms"], step_ms)}
        for instant_ms in instants:
            here = mine[(mine["from_ms"] < instant_ms) & (instant_ms < mine["to_ms"])]
            cpu, gpu = (
                [plain_level(log, span, instant_ms, kind) for span in here] for kind in ("cpu", "gpu")
            )
            processors = [
                (group.power, group.background, cpu * here["share"] * log.cores[here["job"]] / group.cores)
            ]
            for bit in range(group.gpus):
                processors.append(
                    (group.gpu_power, 0, gpu * log.gpus[here["job"]].clip(max=1) * (here["gpus"] >> bit & 1))
                )
            for model, base, usage in processors:
                if usage.sum():
                    kwh = (
                        (plain_watts(model, base + usage.sum()) - plain_watts(model, base)) * step_ms / 3.6e9
                    )
                    grams[here["job"]] += (
                        where.pue * kwh * where.grid.g_per_kwh.at(instant_ms) * usage / usage.sum()
                    )
    return grams


@settings(max_examples=40)
@given(scenarios())
def test_each_jobs_carbon_matches_a_plain_sum_over_small_steps(case):
    arguments, keys = case
    keys |= {"transfer": {}, "policies": ["spread"]}  # so that everything happens on a multiple of 75 s
    built = scenario(*arguments, **keys)
    expected = plain_job_grams(built, replayed(*arguments, **keys)[1], step_ms=75_000)
    assert column(compare(built).results[0], "work_carbon_kg") == pytest.approx(expected / 1000, abs=1e-9)


@settings(max_examples=150)
@given(scenarios())
def test_jobs_add_up_to_the_work_and_the_power_curve_to_the_site_at_any_reporting_step(case):
    arguments, keys = case
    built = scenario(*arguments, **keys | {"transfer": {"delay": "10min", "fixed_energy": "30 Wh"}})
    (result,) = compare(built).results
    assert sum(column(result, "work_energy_kwh")) == pytest.approx(result.work_energy_kwh, abs=1e-9)
    assert sum(column(result, "work_carbon_kg")) == pytest.approx(result.work_carbon_kg, abs=1e-9)
    assert sum(site.energy_kwh for site in result.sites.values()) == pytest.approx(result.energy_kwh)
    for name, power in result.power_w.items():
        assert (power.values > -1e-6).all()
        for steps in (1, 7, 1000) if power.values.size else ():
            coarse = power.resampled(np.linspace(power.from_ms, power.to_ms, steps + 1).astype(np.int64))
            assert coarse.values @ np.diff(coarse.edges_ms) / 3.6e9 == pytest.approx(
                result.sites[name].energy_kwh
            )


def test_a_job_that_restarts_many_times_plays_its_samples_each_time():
    usage = Usage(np.array([0, 1000]), ms(np.arange(1, 1001) / 500), np.tile([0.0, 1.0], 500))
    log = replace(log_of([job(0, 2, 4)]), usage=usage)
    (result,) = results(log, site(failures={"interval": "1h", "duration": "1h", "hosts": "100%"}))
    assert result.work_energy_kwh == pytest.approx(10 * 0.05)


def test_load_is_counted_in_megahertz_where_both_log_and_hosts_give_them():
    jobs = [job(cores=2, mhz=2000)]
    assert results(jobs, site(hosts(clock="2 GHz")))[0].work_energy_kwh == pytest.approx(0.025)
    assert results(jobs, site(hosts()))[0].work_energy_kwh == pytest.approx(0.05)


def test_pooled_gpus_share_their_load_evenly():
    group = hosts(gpus=2, gpu_cores=50, gpu_power={"curve": "sqrt", "idle": "10 W", "peak": "110 W"})
    (result,) = results([job(gpus=25), job(gpus=80)], site(group))
    assert column(result, "started") == [0, 1]
    assert column(result, "work_energy_kwh") == pytest.approx([0.025 + 0.1, 0.025 + 0.2 * 0.8**0.5])
