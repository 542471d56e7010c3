"""One row for each model: what `auto` made of it, and at what cost against the sampler."""

import json
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from bayesbench.bench.catalogue import suite
from bayesbench.bench.check.baseline import read_run
from bayesbench.bench.records import UNMIXED_ESS, UNMIXED_RHAT
from bayesbench.bench.reference.certificate import LEAST_BFMI
from bayesbench.bench.reference.settings import FULL_ESS
from bayesbench.bench.scoring.promise import PROMISE
from benchmarks.publish.sources import read_rows
from benchmarks.suites.measures import DOUBTED, FAILED, RIGHT, WRONGLY_TRUSTED, allowed_error, ratio
from benchmarks.yardstick import ESS

SUITES = ("posteriordb", "working", "everyday", "large", "full")
# These are results folders of `bayesbench run`. The others come from `python -m benchmarks`.
RUNS = ("posteriordb", "full")
TUNED = Path(__file__).with_name("tuned.txt")
WORST_FIRST = [WRONGLY_TRUSTED, FAILED, DOUBTED, RIGHT]
REFITS = ["verdict", "route", "family", "error", "allowed", "withheld", "ours", "theirs"]
COLUMNS = [
    *("suite", "case", "tuned", "truth", "judged", "verdict", "route", "family", "seeds"),
    *("error", "allowed", "withheld", "seconds", "sampler_seconds", "ratio"),
    *("first_seconds", "first_sampler_seconds", "first_trusted", "first_stopped", "first_ratio"),
]


def tuned_patterns() -> list[str]:
    lines = map(str.strip, TUNED.read_text(encoding="utf-8").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def read_models(folder: Path) -> pd.DataFrame:
    """Of the suites that are there, with the models that were not tuned on first."""
    parts = [
        (_of_run if name in RUNS else _of_refits)(folder / name).assign(suite=name)
        for name in SUITES
        if (folder / name).is_dir()
    ]
    if not (parts := [part for part in parts if len(part)]):
        return pd.DataFrame(columns=COLUMNS)
    models, patterns = pd.concat(parts, ignore_index=True), tuned_patterns()
    names = models["suite"] + "/" + models["case"]
    models["tuned"] = [any(fnmatchcase(name, one) for one in patterns) for name in names]
    models["route"] = models["route"].fillna("")
    models["family"] = models["family"].where(models["route"].ne(""), "")
    usable = models["verdict"].eq(RIGHT)
    models["ratio"] = [*map(ratio, models["seconds"], models["sampler_seconds"], usable)]

    first = _first_answers(folder).reindex(models["case"]).set_index(models.index)
    models["first_trusted"] = first["trusted"].eq(True)
    usable = models["first_trusted"] & models["verdict"].ne(WRONGLY_TRUSTED)
    models["first_seconds"], models["first_sampler_seconds"] = first["ours"], first["theirs"]
    models["first_stopped"] = first["stopped"].eq(True)
    models["first_ratio"] = [*map(ratio, first["ours"], first["theirs"], usable)]
    models["verdict"] = models["verdict"].str.lower()
    return models[COLUMNS].sort_values("tuned", kind="stable")


def _of_refits(folder: Path) -> pd.DataFrame:
    """A model has the verdict of its worst seed, and the time of the seed that was timed."""
    rows = read_rows(folder / "refits.csv", ["case", "method", "seed"], REFITS)
    rows = rows[rows["method"].eq("auto") & rows["case"].isin(suite(folder.name))]
    by_case = rows.groupby("case")
    rank = rows["verdict"].map(WORST_FIRST.index)
    worst = rows.assign(rank=rank).sort_values(["rank", "error"], ascending=[True, False])
    worst = worst.drop_duplicates("case").set_index("case").sort_index()
    truth = np.where(worst["allowed"] > PROMISE, "certified", "exact")
    return worst.assign(
        truth=np.where(worst["error"].notna(), truth, ""),
        judged=worst["error"].notna() | worst["verdict"].eq(FAILED),
        seeds=by_case.size(),
        seconds=by_case["ours"].last(),
        sampler_seconds=by_case["theirs"].last(),
    ).reset_index()


def _of_run(folder: Path) -> pd.DataFrame:
    tables = read_run(folder)
    rows = tables.scores.query("method == 'auto' and setting == 'default'")
    rows = rows.drop_duplicates("case").set_index("case")
    gold = tables.references.set_index("case").loc[rows.index]

    exact, sampled = rows["truth"].eq("exact"), rows["truth"].isin(["mcmc", "uncertified"])
    unmixed = sampled & ((gold["rhat"] >= UNMIXED_RHAT) | (gold["ess_bulk"] < UNMIXED_ESS))
    # Chains that stay out of a funnel's neck agree with each other, and are all wrong.
    unmixed |= rows["truth"].eq("uncertified") & (gold["bfmi"] < LEAST_BFMI)
    judged = exact | (sampled & ~unmixed)
    allowed = gold["ess_bulk"].map(allowed_error).mask(exact, PROMISE).where(judged)
    # Quantiles have a wider promise, to which `wrongly_trusted` holds those of withheld scalars.
    error = rows[["mean_error", "sd_error"]].max(axis=1).fillna(rows["error"]).where(judged)
    wrong = rows["trusted"] & judged & ((error > allowed) | rows["wrongly_trusted"])
    verdicts = [wrong, rows["status"].ne("ok"), ~rows["trusted"]]

    seconds = rows["seconds"].fillna(0.0)
    if (stopped := rows["status"].eq("timeout")).any():
        config = json.loads((folder / "manifest.json").read_bytes())["config"]
        seconds = seconds.mask(stopped, config["limits"]["method_seconds"])
    by_nutpie = gold["yardstick_seconds"].where(gold["yardstick_adaptation"].ne(""))
    return pd.DataFrame(
        {
            "truth": rows["truth"].replace("mcmc", "certified").mask(unmixed, "unmixed"),
            "judged": judged,
            "verdict": np.select(verdicts, WORST_FIRST[:-1], RIGHT),
            "route": rows["chosen"],
            "family": rows["family"],
            "seeds": 1,
            "error": error,
            "allowed": allowed,
            "withheld": rows["withheld"].fillna(0).astype(int),
            "seconds": seconds,
            "sampler_seconds": by_nutpie * ESS / FULL_ESS,
        }
    ).reset_index()


def _first_answers(folder: Path) -> pd.DataFrame:
    columns = ["trusted", "ours", "theirs", "stopped"]
    paths = [folder / name / "first_answers.csv" for name in ("first", "working", "everyday")]
    rows = pd.concat(read_rows(path, ["case"], columns) for path in paths)
    rows = rows.drop_duplicates("case", keep="last").set_index("case")
    return rows.astype({"ours": float, "theirs": float})
