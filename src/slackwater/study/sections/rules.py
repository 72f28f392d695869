"""Rules that say which jobs are critical, and how long the rest may wait."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Any, Generic, Self, TypeVar

import numpy as np
from pydantic import BeforeValidator, model_validator

from slackwater.model.arrays import Bools, Ints
from slackwater.model.errors import InputError
from slackwater.model.jobs import JobLog, Labels
from slackwater.model.units import UNKNOWN
from slackwater.study.keys import Duration, Section, as_list

_Amount = TypeVar("_Amount", int, float)
_Names = Annotated[list[str], BeforeValidator(as_list)]
_LABELS = ("partition", "qos", "user", "account", "namespace")
_SIZES = {"cores": "cores", "gpus": "gpus", "hosts": "hosts", "requested": "requested_ms"}
_SOMEONE_WAITS = re.compile(r"debug|interactive|jupyter|(?<![a-z])(dbg|dev|devel|test|testing|ood)(?![a-z])")


class _RangeKeys(Section, Generic[_Amount]):
    at_least: _Amount | None = None
    at_most: _Amount | None = None

    @classmethod
    def expand(cls, written: Any) -> Any:
        return written if isinstance(written, dict) else {"at_least": written, "at_most": written}


class RuleKeys(Section):
    partition: _Names | None = None
    qos: _Names | None = None
    user: _Names | None = None
    account: _Names | None = None
    namespace: _Names | None = None
    cores: _RangeKeys[float] | None = None
    gpus: _RangeKeys[float] | None = None
    hosts: _RangeKeys[float] | None = None
    requested: _RangeKeys[Duration] | None = None
    critical: bool | None = None
    slack: Duration | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_fields_set & {"critical", "slack"}:
            raise InputError("a rule must say `critical: true`, `critical: false` or a `slack`.")
        return self

    def matches(self, log: JobLog) -> Bools:
        matched = np.ones(len(log), bool)
        for key in _LABELS:
            if (patterns := getattr(self, key)) is not None:
                labels = _column(log, key, key)
                fits = [any(fnmatchcase(name.lower(), p.lower()) for p in patterns) for name in labels.names]
                matched &= _by_label(labels, fits)
        for key, name in _SIZES.items():
            if limits := getattr(self, key):
                amounts = (
                    np.zeros(len(log)) if key == "gpus" and log.gpus is None else _column(log, key, name)
                )
                matched &= amounts >= (limits.at_least or 0)
                matched &= limits.at_most is None or amounts <= limits.at_most
        return matched


@dataclass(frozen=True, eq=False)
class Ruling:
    rule: Ints  # the first that matches each job; UNKNOWN if none does
    critical: Bools  # by a rule, or as interactive or debug work
    overrules: Bools  # a rule said whether it is critical, whatever the log marks
    slack_ms: Ints  # UNKNOWN where no rule gives one


def apply_rules(rules: Sequence[RuleKeys], log: JobLog) -> Ruling:
    ruling = Ruling(
        np.full(len(log), UNKNOWN), _someone_waits(log), np.zeros(len(log), bool), np.full(len(log), UNKNOWN)
    )
    for number, rule in enumerate(rules):
        jobs = rule.matches(log) & (ruling.rule == UNKNOWN)
        ruling.rule[jobs] = number
        if rule.critical is not None:
            ruling.critical[jobs], ruling.overrules[jobs] = rule.critical, True
        ruling.slack_ms[jobs] = UNKNOWN if rule.slack is None else rule.slack
    return ruling


def _someone_waits(log: JobLog) -> Bools:
    waits = np.zeros(len(log), bool) if log.interactive is None else log.interactive.copy()
    for labels in filter(None, (log.partition, log.qos)):
        waits |= _by_label(labels, [bool(_SOMEONE_WAITS.search(name.lower())) for name in labels.names])
    return waits


def _by_label(labels: Labels, holds: list[bool]) -> Bools:
    return np.array([*holds, False]).take(labels.codes)  # the last is for jobs with no label


def _column(log: JobLog, key: str, name: str) -> Any:
    if (column := getattr(log, name)) is None:
        raise InputError(f"jobs.rules: a rule goes by `{key}`, but {log.source} does not give that.")
    return column
