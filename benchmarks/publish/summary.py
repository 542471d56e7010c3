"""The tables of the published page, as Markdown."""

from pathlib import Path
from statistics import geometric_mean
from typing import Any

import pandas as pd
from jinja2 import StrictUndefined, Template

from bayesbench.bench.report.privacy import without_folders
from bayesbench.bench.report.wording import MISSING, UNCERTIFIED, number
from benchmarks.calibration.fits import OUTCOMES, PROMISES
from benchmarks.suites.measures import RIGHT, WRONGLY_TRUSTED

WRONG = WRONGLY_TRUSTED.lower()


def markdown(table: pd.DataFrame) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, float):
            return number(value, 3) if value % 1 else f"{value:,.0f}"
        return " ".join(without_folders(str(value)).split()).replace("|", "\\|")

    cells = table.astype(object).fillna(MISSING).map(cell)
    rows = [table.columns, ["---"] * table.shape[1], *cells.to_numpy()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def headline(models: pd.DataFrame) -> str:
    if models.empty:
        return "No suite has been measured."
    groups = models.groupby(["tuned", "suite"], sort=False)
    return markdown(pd.DataFrame([_headline_row(group) for _, group in groups]))


def _headline_row(group: pd.DataFrame) -> dict[str, str]:
    judged, apart = group[group["judged"]], group[~group["judged"]]
    trusted = judged["verdict"].isin([RIGHT, WRONG]).sum()
    solved = judged["verdict"].eq(RIGHT) & judged["family"].eq("deterministic")
    first = group.dropna(subset="first_ratio")
    return {
        "Suite": group["suite"].iloc[0],
        "Tuned on": "yes" if group["tuned"].iloc[0] else "no",
        "Models": _count(judged),
        "Trusted": f"{trusted} ({trusted / len(judged):.0%})" if len(judged) else MISSING,
        "Wrongly trusted": _count(judged[judged["verdict"].eq(WRONG)]),
        "Deterministic": str(solved.sum()),
        "Refit": _spread(judged["ratio"].dropna()),
        "First answer": "≥ " * bool(first["first_stopped"].any()) + _spread(first["first_ratio"]),
        "Not judged": f"{len(apart)} ({apart['verdict'].eq(RIGHT).sum()} trusted)"
        if len(apart)
        else "0",
    }


def _count(rows: pd.DataFrame) -> str:
    uncertified = rows["truth"].eq("uncertified").sum()
    return f"{len(rows)}" + f" ({uncertified}{UNCERTIFIED})" * bool(uncertified)


def _spread(ratios: pd.Series) -> str:
    if ratios.empty:
        return MISSING
    mean, least, most = map(number, (geometric_mean(ratios), ratios.min(), ratios.max()))
    return f"{mean} ({least} to {most}, n={len(ratios)})"


def by_model(models: pd.DataFrame) -> str:
    marks = models["truth"].eq("uncertified").map({True: UNCERTIFIED, False: ""})
    verdicts = models["verdict"].replace(WRONG, f"**{WRONG}**")
    bounds = models["first_stopped"].map({True: "≥ ", False: ""})
    corrected = models["route"].eq("nested") & models["family"].eq("chains")
    columns = {
        "Model": "`" + models["case"] + "`" + marks,
        "Tuned on": models["tuned"].map({True: "yes", False: "no"}),
        "Verdict": verdicts.where(models["judged"], verdicts + ", not judged"),
        "Route": models["route"] + corrected.map({True: " and chains", False: ""}),
        "Error": models["error"].map(number),
        "Allowed": models["allowed"].map(number),
        "Withheld": models["withheld"],
        "Ours, s": models["seconds"].map(number),
        "Sampler, s": models["sampler_seconds"].map(number),
        "Refit": models["ratio"].map(number),
        "First answer": bounds + models["first_ratio"].map(number),
    }
    return markdown(pd.DataFrame(columns))


def by_method(calibration: pd.DataFrame) -> str:
    totals = calibration.drop(columns="family").groupby(["size", "method"], as_index=False).sum()
    promises = {
        f"{name} broken": totals[f"{name} broken"].astype(str)
        + " of "
        + totals[f"{name} made"].astype(str)
        for name in (error.removesuffix("_error") for error in PROMISES)
    }
    table = totals[["size", "method", "fits", *OUTCOMES]].assign(**promises)
    return markdown(table.rename(columns=str.capitalize))


def page(**context: Any) -> str:
    text = Path(__file__).with_name("page.md.jinja").read_text(encoding="utf-8")
    template = Template(text, undefined=StrictUndefined, trim_blocks=True)
    helpers = {one.__name__: one for one in (markdown, headline, by_model, by_method)}
    return template.render(context | helpers).rstrip() + "\n"
