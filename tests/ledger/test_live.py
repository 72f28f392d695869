"""A ledger that is written bit by bit. The host draws 100 W idle, and a core adds 25 W, at 100 g/kWh."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

from builders import grid_of, job, scenario, site
from ledger.keeping import at, begin_live, charged, describe_live, live_hour, tamper, verified
from slackwater import InputError
from slackwater.formats import read_grid
from slackwater.ledger.chain import BrokenError
from slackwater.ledger.corrections import correct
from slackwater.ledger.reader import open_ledger
from slackwater.ledger.tables import DECISIONS, REQUESTS, SPANS
from slackwater.ledger.writer import open_writer
from slackwater.model.signal import IntensityKind


@pytest.fixture
def path(tmp_path):
    begin_live(tmp_path / "l")
    return tmp_path / "l"


@pytest.fixture
def writer(path):
    with open_writer(path) as writer:
        describe_live(writer)
        yield writer


def test_an_event_that_is_delivered_twice_counts_once(path, writer):
    live_hour(writer, 0)
    head = verified(path).head
    live_hour(writer, 0)
    assert verified(path).head == head

    writer.rows(
        REQUESTS,
        "",
        {"job": [0, 1, 1], "id": ["pod-0", "x", "x"], "cores": [1, 2, 2], "submitted_ms": [at(0)] * 3},
    )
    ran = {"site": [0] * 3, "host": [0] * 3, "activity": ["running"] * 3, "from_ms": [at(0)] * 3}
    writer.rows(SPANS, "live", ran | {"job": [1, 0, 1], "to_ms": [at(1)] * 3})
    assert verified(path).runs[0].energy_kwh == pytest.approx(0.175)  # and the closed hour was stated anew


def test_measured_energy_stands_in_for_the_model_and_is_marked(path, writer):
    live_hour(writer, 0)
    live_hour(writer, 1, measured_kwh=0.06)
    (run,) = verified(path).runs
    assert (run.energy_kwh, run.measured_kwh, run.carbon_kg) == pytest.approx((0.285, 0.06, 0.0285))
    assert charged(path, "site", 1.5, 2).total.measured_kwh == pytest.approx(0.03)


def test_a_revised_value_is_appended_and_only_its_periods_are_stated_anew(path, writer):
    for hour in range(3):
        live_hour(writer, hour)
    before = verified(path)
    assert correct(writer, "a", grid_of([100, 300, 100], source="revised"), force=True).steps == 1
    assert correct(writer, "a", grid_of([100, 300, 100], source="revised"), force=True).steps == 0
    after = verified(path, kept_head=before.head)
    assert (after.records - before.records, after.corrections) == (3, 1)  # the value, charges, a statement
    assert (before.runs[0].carbon_kg, after.runs[0].carbon_kg) == pytest.approx((0.0375, 0.0625))
    assert after.runs[0].carbon_kg_at_kept_head == before.runs[0].carbon_kg
    assert "corrected from revised" in charged(path).signals["a"]
    with open_ledger(path) as ledger:
        assert ledger.as_of(before.records).signal("a", "grid").at(at(1.5)) == 100

    tamper(path, "DELETE FROM records WHERE number > ?", before.records + 1, rehash=True)
    with pytest.raises(BrokenError, match="was not stated anew"):
        verified(path)


def test_a_correction_must_be_of_the_same_site_time_and_kind(tmp_path, writer):
    with pytest.raises(InputError, match="unknown site 'b'"):
        correct(writer, "b", grid_of([1]), force=True)
    with pytest.raises(InputError, match="no time in common"):
        correct(writer, "a", grid_of([1], begins=-9), force=True)
    correct(writer, "a", grid_of([1], kind=IntensityKind("average")), force=True)
    with pytest.raises(InputError, match="is marginal, but the ledger's signal is average"):
        correct(writer, "a", grid_of([2], kind=IntensityKind("marginal")), force=True)


def test_a_correction_takes_only_the_values_that_its_file_gives(tmp_path, writer):
    def corrected(values_by_hour):
        rows = "".join(f"2024-01-01T{hour:02}:00Z,{value}\n" for hour, value in values_by_hour.items())
        (tmp_path / "new.csv").write_text(f"time,g_per_kwh\n{rows}")
        return correct(writer, "a", read_grid(tmp_path / "new.csv")).steps

    assert corrected({0: 100, 1: 100, 2: 110, 5: 100, 6: 100, 7: 100}) == 1
    with pytest.raises(InputError, match="has steps of 6 h, but the ledger's are 1 h"):
        corrected({0: 100, 6: 110, 12: 100})
    with pytest.raises(InputError, match="averages 20 g/kWh where a has 100"):
        corrected({0: 20, 1: 20})


def test_a_period_keeps_the_hosts_that_it_had_when_it_is_stated_anew(path, writer):
    live_hour(writer, 0)
    writer.sites(scenario([job()], site(pue=2)).sites)
    live_hour(writer, 1)
    correct(writer, "a", grid_of([101, 101]))
    assert verified(path).runs[0].energy_kwh == pytest.approx(0.125 + 0.25)
    assert charged(path, "site", 0.5, 1.5).total.energy_kwh == pytest.approx(0.0625 + 0.125)


def test_the_decisions_of_a_call_count_once(writer):
    for calls in ([0, 0], [0], [0, 1]):
        writer.rows(
            DECISIONS, "live", {"call": calls, "at_ms": [at(0)] * len(calls), "job": [0] * len(calls)}
        )
    assert writer.ledger.rows(DECISIONS, "live")["call"].to_pylist() == [0, 0, 1]


def test_a_period_is_closed_once_and_only_with_all_of_its_signal(path, writer):
    live_hour(writer, 0)
    with pytest.raises(InputError, match="closed already"):
        writer.close_period("live", at(0.5), at(2))
    with pytest.raises(InputError, match="does not cover"):
        writer.close_period("live", at(-1), at(0))
    assert verified(path).runs[0].periods == 1


def test_readers_see_a_whole_ledger_while_it_is_written(path, writer):
    def write():
        with open_writer(path) as other:
            for hour in range(1, 30):
                live_hour(other, hour)

    live_hour(writer, 0)
    with open_ledger(path) as early:
        assert len(early.statements("live")) == 1
        (writing := threading.Thread(target=write)).start()
        while writing.is_alive():
            (run,) = verified(path).runs
            assert run.energy_kwh == pytest.approx(0.125 * run.periods)
        assert len(early.statements("live")) == 1
    assert verified(path).runs[0].periods == 30


@pytest.mark.parametrize("ordeal", ["kills", "full_disk"])
def test_no_acknowledged_record_is_lost(ordeal, tmp_path):
    command = [sys.executable, "-m", "ledger.ordeals", ordeal, tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
