"""Experiment 4: both sites fail, alike or unlike."""

from statistics import fmean

from slackwater.report.figures import percent
from slackwater.report.study import Claim, Column, Experiment
from slackwater.study.papers.spatial_shifting.cases import BY_FORECAST, Case
from slackwater.study.papers.spatial_shifting.runs import Runs
from slackwater.study.papers.spatial_shifting.showing import by_pair, count_claim, figure_claim, heat_map

_SET_UPS = {
    "alike": ("4a. Alike failures", "The first site follows YouTube's outages, and the second Netflix's."),
    "unlike": (
        "4b. Unlike failures",
        "The first site follows Messenger's outages, and the second WhatsApp's.",
    ),
}


def with_failures(runs: Runs, failures: str) -> tuple[list[Claim], Experiment]:
    pairs, (title, set_up) = runs.pairs, _SET_UPS[failures]
    thesis, planner = ([Case(p, policy, failures) for p in pairs] for policy in (BY_FORECAST, "planner"))
    ideal = [Case(pair, BY_FORECAST) for pair in pairs]
    runs.run(title, [*planner, *thesis, *ideal])
    savings, planned = ([runs.saving_pct(case) for case in cases] for cases in (thesis, planner))
    own_end = [runs.own_end_saving_pct(case) for case in thesis]
    lost = [runs.own_end_saving_pct(case) - saving for case, saving in zip(ideal, own_end, strict=True)]

    gaining = [s > 0 for s in own_end], f"; over one period: {sum(s > 0 for s in savings)}"
    if failures == "alike":
        claims = [
            count_claim("Alike failures: pairs that gain", 9, *gaining),
            count_claim(
                "Alike failures: pairs that save less than without", 23, [points > 0 for points in lost]
            ),
        ]
    else:
        heavy = [s < -10 for s in own_end], f"; over one period: {sum(s < -10 for s in savings)}"
        claims = [
            count_claim("Unlike failures: pairs that gain", 1, *gaining),
            count_claim("Unlike failures: pairs that lose over 10%", 10, *heavy),
            figure_claim("Unlike failures: the most that they cost a pair", 15.6, max(lost), " points"),
        ]

    failed = {
        heading: [runs[case]["jobs_failed"] for case in cases]
        for heading, cases in (
            ("Alone", map(runs.better_site, thesis)),
            ("Thesis", thesis),
            ("Planner", planner),
        )
    }
    columns = [
        Column("Thesis to own end", own_end, "saving"),
        Column("Thesis saving", savings, "saving"),
        Column("Planner saving", planned, "saving"),
        *(Column(f"{heading} failed", counts) for heading, counts in failed.items()),
        Column("Planner late", [runs[case]["jobs_late"] for case in planner]),
    ]
    alone, shifting, planning = (f"{fmean(counts):,.0f}" for counts in failed.values())
    return claims, Experiment(
        title,
        f"{set_up} A job whose host fails starts again from nothing, and is given up the tenth time. "
        f"On average, the thesis' policy saves {percent(fmean(savings))} and gives up {shifting} jobs; "
        f"planner saves {percent(fmean(planned))} and gives up {planning}; the better site alone gives up "
        f"{alone}.",
        [by_pair("Each pair", pairs, columns, "Failed jobs are those that were given up.")],
        [
            heat_map("Saving of the thesis' policy", pairs, savings),
            heat_map("Saving of planner", pairs, planned),
            heat_map("The thesis' policy, each run metered to its own end", pairs, own_end),
            heat_map("Change in that from the saving with no failures", pairs, [-p for p in lost], "points"),
        ],
    )
