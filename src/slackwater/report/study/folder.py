"""A study's files, written all or not at all."""

import json
from pathlib import Path

from slackwater.report.folder import all_or_nothing
from slackwater.report.page import render
from slackwater.report.study import cells
from slackwater.report.study.findings import Findings

_FILES = ("report.html", "summary.json")


def require_writable(folder: Path) -> None:
    """A study takes minutes, so this is found out first. It leaves nothing behind."""
    with all_or_nothing(folder) as draft_of:
        for name in _FILES:
            draft = draft_of(folder / name)
            draft.touch()
            draft.unlink()


def write_findings(findings: Findings, folder: Path) -> None:
    """Other files stay."""
    summary = findings.summary()
    page = render(
        "study.html",
        findings=findings,
        cells=cells,
        title=findings.title,
        subtitle=findings.paper,
        labels=findings.labels,
        sentences=findings.sentences,
        warnings=[],
        # Series go as pairs, since the page's JSON has its keys sorted.
        data=[
            chart | {"series": list(chart.get("series", {}).items())}
            for experiment in summary["experiments"]
            for chart in experiment["charts"]
        ],
    )
    with all_or_nothing(folder) as draft_of:
        for name, text in zip(_FILES, (page, json.dumps(summary, indent=2) + "\n"), strict=True):
            draft_of(folder / name).write_text(text, "utf-8", "replace")
