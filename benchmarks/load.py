"""How well run times and load are forecast for a job log: python benchmarks/load.py LOG [MODEL]..."""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from slackwater.forecast import RunTimeLearner
from slackwater.forecast.load import forecast_load, hourly_load
from slackwater.formats import read_jobs
from slackwater.model.units import DAY_MS, HOUR_MS, MINUTE_MS

MODELS = ("yesterday", "mean-day", "default", "autoregression", "prophet", "xgboost")
LEARNING_DAYS, MOST_DAYS = 5, 14


def learned_ms(log):
    """As in a replay, each job is judged from those that had finished by the start of its hour."""
    started_ms = log.submitted_ms if log.started_ms is None else np.maximum(log.started_ms, log.submitted_ms)
    ended_ms = started_ms + log.duration_ms
    by_end = ended_ms.argsort(kind="stable")
    hours, first = np.unique(log.submitted_ms // HOUR_MS, return_index=True)
    finished = np.split(by_end, ended_ms[by_end].searchsorted(hours * HOUR_MS, "right"))
    learner, estimates_ms = RunTimeLearner(log), []
    for done, arrived in zip(finished[:-1], np.split(np.arange(len(log)), first[1:]), strict=True):
        learner.learn(done)
        estimates_ms.append(learner.estimate_ms(arrived))
    return np.concatenate(estimates_ms)


def report_run_times(log):
    by_user = replace(log, requested_ms=None, name=None, gpus=None, cores=np.ones(len(log)))
    cases = {"Requested": log.requested_ms, "The user's last jobs": learned_ms(by_user)}
    began_s = time.process_time()
    cases["`learned`"] = learned_ms(log)
    print(f"Learning {len(log):,} jobs took {time.process_time() - began_s:.2f} s.\n")
    print("| Run time | Mean error | Within a factor of 2 | Too short |\n|---|---|---|---|")
    for case, estimate_ms in cases.items():
        if estimate_ms is not None:
            told_ms, true_ms = estimate_ms[estimate_ms > 0], log.duration_ms[estimate_ms > 0]
            error_min, near = (
                np.abs(told_ms - true_ms).mean() / MINUTE_MS,
                np.abs(np.log2(told_ms / true_ms)) <= 1,
            )
            print(f"| {case} | {error_min:.0f} min | {near.mean():.0%} | {(told_ms < true_ms).mean():.0%} |")


def report_load(log, models):
    """A day ahead from each of the last midnights, in UTC."""
    first_day, last_day = log.submitted_ms[0] // DAY_MS, round(log.submitted_ms[-1] / HOUR_MS) // 24
    origins_ms = (np.arange(first_day + LEARNING_DAYS, last_day)[-MOST_DAYS:] * DAY_MS).tolist()
    truth = parts([hourly_load(log, at_ms, at_ms + DAY_MS) for at_ms in origins_ms])
    busy = truth[0] > 0
    print(f"\nMAPE over the {busy.sum()} hours with jobs in {len(origins_ms)} days.\n")
    print("| Model | Jobs | Run time | Size | Utilisation | Weighted | Bias |")
    print("|---" * 7 + "|")
    for model in models:
        told = parts([forecast_load(log, at_ms, 24, model) for at_ms in origins_ms])
        errors = np.abs(told[:, busy] / truth[:, busy] - 1).mean(axis=1)
        weighted = np.abs(told[3] - truth[3]).sum() / truth[3].sum()
        cells = " | ".join(f"{error:.1%}" for error in (*errors, weighted))
        print(f"| `{model}` | {cells} | {told[3].mean() / truth[3].mean() - 1:+.1%} |")


def parts(days):
    return np.hstack([[day.jobs, day.duration_ms, day.cores, day.utilisation(1)] for day in days])


if __name__ == "__main__":
    jobs = read_jobs(Path(sys.argv[1]))
    report_run_times(jobs)
    report_load(jobs, sys.argv[2:] or MODELS)
