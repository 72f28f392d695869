"""A comparison on a serverless platform as files. The page does not grow with the calls or the functions."""

from pathlib import Path

from slackwater.model.arrays import Floats
from slackwater.model.function_results import FunctionsComparison
from slackwater.report.figures import brief
from slackwater.report.folder import write_comparison
from slackwater.report.functions import details, wording
from slackwater.report.functions.tables import tables


def write_results(comparison: FunctionsComparison, folder: Path) -> None:
    """Write each `functions.parquet`, the report and the summary, all or none. Other files stay."""
    by_policy = [(Path(each.name, "functions.parquet"), each.functions) for each in comparison.results]
    write_comparison(folder, comparison.summary(), render_page(comparison), by_policy)


def render_page(comparison: FunctionsComparison) -> str:
    # Imported here, so that a run which only prints does not pay for them.
    from slackwater.report.functions.scatter import STATES, scatter
    from slackwater.report.page import render

    results = comparison.results
    return render(
        "functions.html",
        title=comparison.title,
        subtitle=wording.extent(comparison),
        labels=comparison.labels,
        sentences=wording.sentences(comparison),
        warnings=comparison.warnings,
        results=results,
        best=wording.best_policy(comparison),
        measures=wording.measures(comparison),
        assumptions=wording.assumptions(comparison),
        tables=tables(comparison),
        scatter=scatter(results),
        states=STATES,
        wording=wording,
        details=details,
        brief=brief,
        data={
            "zones": [zone for zone in wording.ZONES if any(zone in each.timeline.vms for each in results)],
            "edges_s": results[0].timeline.edges_s.round(6).tolist(),
            "vms": [{zone: _rounded(vms) for zone, vms in each.timeline.vms.items()} for each in results],
        },
    )


def _rounded(vms: Floats) -> list[float]:
    return [mean or 0 for mean in vms.round(2).tolist()]
