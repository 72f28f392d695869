"""Pages: single HTML files that need no network."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from slackwater.model.punctuality import jobs_harmed
from slackwater.model.results import Comparison
from slackwater.model.units import counted
from slackwater.report import advice, charts, figures, history, wording


def render(template: str, **context: object) -> str:
    return _templates().get_template(f"assets/{template}").render(context)


def _with_code(text: str) -> Markup:
    """What stands in backticks is set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


@cache
def _templates() -> Environment:
    loader = PackageLoader("slackwater.report", "")
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    jinja.filters.update(
        number=figures.number,
        percent=figures.percent,
        money=figures.money,
        duration=figures.duration,
        outcome=figures.outcome,
        counted=counted,
        with_code=_with_code,
        count_waits=charts.count_waits,
    )
    jinja.globals["verbatim"] = lambda path: Markup(loader.get_source(jinja, path)[0])
    jinja.globals["JOB_WAIT"] = figures.JOB_WAIT
    return jinja


def render_page(comparison: Comparison) -> str:
    return render(
        "page.html",
        title=comparison.title,
        comparison=comparison,
        baseline=comparison.results[0],
        best=wording.best_policy(comparison),
        jobs_harmed=jobs_harmed(wording.best_policy(comparison), comparison.results[0]),
        sentences=wording.sentences(comparison),
        subtitle=wording.period(comparison),
        hindsight=comparison.bound and wording.hindsight(comparison, comparison.bound),
        labels=wording.labels(comparison),
        signal_kind=wording.signal_kind(comparison),
        warnings=comparison.warnings,
        columns=[
            *figures.carbon_columns(comparison),
            *figures.cost_columns(comparison),
            *figures.volume_columns(comparison),
        ],
        data=charts.timeline(comparison),
        advising=advice,
        history=history,
        wait_bands=list(charts.WAIT_BANDS),
    )
