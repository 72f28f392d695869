"""The runs of a native scenario: one for each combination of settings."""

import os
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from slackwater.study import kinds
from slackwater.study.document import Document
from slackwater.study.keys import validate
from slackwater.study.readers import Readers, data_files
from slackwater.study.sweep import fingerprint
from slackwater.study.sweep.axes import Settings, overridden
from slackwater.study.sweep.task import Outcome, Plan, Task

_building = threading.Lock()  # a Dask worker may have threads, and they share its modules and readers


@dataclass(frozen=True)
class ScenarioWork:
    document: Document
    overrides: Settings
    code: frozenset[str]  # the files of users' policies

    def check(self, readers: Readers) -> None:
        self._build(readers)

    def run(self, readers: Readers, tables: Path | None) -> Outcome:
        scenario: Any = self._build(readers)
        comparison = kinds.compare(
            replace(scenario, advice=False) if hasattr(scenario, "advice") else scenario
        )
        notes: Outcome = resolve_name(kinds.kind_of(comparison).report).sweep_notes(comparison)
        return {"results": comparison.summary()["results"], **notes}

    def _build(self, readers: Readers) -> kinds.AnyScenario:
        with _building:
            # What a policy imports must not carry an earlier run's state, or an earlier sweep's code.
            for name, module in list(sys.modules.items()) if self.code else ():
                if name != "__main__" and getattr(module, "__dict__", {}).get("__file__") in self.code:
                    del sys.modules[name]
            return kinds.build(overridden(self.document, self.overrides), {}, readers)


def plan_scenario(document: Document, fixed: Settings, combinations: list[Settings]) -> Plan:
    tasks, cases = [], dict[str, int]()
    kind = kinds.kind_in(overridden(document, fixed))
    for settings in combinations:
        overrides = {key: value for key, value in fixed.items() if key not in settings} | settings
        keys = validate(overridden(document, overrides), resolve_name(kind.keys))
        resolved = keys.model_dump(warnings=False)  # a path may stand in place of a list
        paths = [leaf for leaf in _leaves(resolved) if isinstance(leaf, Path)]
        classes = [Path(policy.use) for policy in keys.policies if ".py:" in str(policy.use)]
        code = [file for use in classes for file in fingerprint.code_files(_script(use))]
        files = [
            *(file for path in paths for file in data_files(path.absolute())),
            *code,
            *_files_named_in(resolved["policies"]),
        ]
        work = ScenarioWork(document, _anchored(overrides, {*paths, *classes}), frozenset(map(str, code)))
        case = cases.setdefault(repr(settings | {"seed": None}), len(cases))
        tasks.append(Task.of(settings, case, work, resolved, files))
    title = None if "title" in settings else keys.title
    no_advice = ("A sweep gives no advice. `simulate` does, for one case.",) * resolved.get("advice", False)
    return Plan(title or Path(document.name).name, tasks, no_advice, kind=kind.name)


def _script(use: Path) -> Path:
    return Path(str(use).rpartition(":")[0]).absolute()


def _files_named_in(policies: object) -> list[Path]:
    """A policy may well read a file that one of its settings names."""
    texts = (leaf for leaf in _leaves(policies) if isinstance(leaf, str))
    return [Path(text).absolute() for text in filter(os.path.isfile, texts)]


def _leaves(data: object) -> Iterator[object]:
    if isinstance(data, dict | list | tuple):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _leaves(item)
    else:
        yield data


def _anchored(data: Any, paths: set[Path]) -> Any:
    """With `paths` made absolute, since a Dask worker has a working directory of its own."""
    if isinstance(data, dict):
        return {
            key: item if key.rpartition(".")[2] in ("name", "title") else _anchored(item, paths)
            for key, item in data.items()
        }
    if isinstance(data, list):
        return [_anchored(item, paths) for item in data]
    return str(Path(data).absolute()) if isinstance(data, str) and Path(data) in paths else data
