"""The published figures follow from the published tables, and those from the measurements."""

import csv
import json
import math
import re
import shutil
from collections import defaultdict
from fnmatch import filter as matching
from statistics import median

import pytest
import yaml

from bayesbench.bench import catalogue
from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import ReferenceRecord, load, save
from bayesbench.core.errors import BayesBenchError
from benchmarks.publish.__main__ import publish
from benchmarks.publish.models import tuned_patterns
from tests.docs.pages import ROOT, rows
from tests.report.made_up import Run, normal_estimates

README = "Before.\n<!-- headline -->\nold\n<!-- end -->\nAfter.\n"
PERFORMANCE = "<!-- targets -->\n<!-- end -->\n"
REFITS = "case,seed,method,verdict,route,family,error,allowed,withheld,ours,theirs"
FILES = {
    "working/refits.csv": f"""{REFITS}
working_clv,0,auto,doubted,nested,deterministic,0.5,0.14,0,9,9
working_clv,0,auto,trusted,gauss_hermite,deterministic,0.01,0.14,0,1,8
working_irt,0,laplace,doubted,laplace,deterministic,3,0.14,0,1,8
working_mmm,0,auto,trusted,hamiltonian,chains,0.05,0.14,1,4,2
unseen_sem,0,auto,trusted,nested,deterministic,0.02,0.14,0,1,3
unseen_sem,1,auto,WRONGLY TRUSTED,nested,deterministic,0.3,0.14,0,,
unseen_polls,0,auto,failed,,,,,0,6,2
cbpp,0,auto,trusted,nested,deterministic,,,0,1,5
""",
    "working/first_answers.csv": """case,trusted,ours,theirs,stopped
working_clv,True,10,45,True
unseen_sem,True,10,30,False
""",
    "large/refits.csv": f"""{REFITS}
large_counts,0,auto,trusted,nested,chains,0.01,0.1,0,5,
large_lattice,0,auto,trusted,nested,deterministic,,,0,5,500
""",
    "large/against-r.csv": "case,ratio\nlarge_counts,3\nlarge_counts,1.5\nlarge_aggression,1\n",
    "large/chain.csv": "CPU s,GB\n2,0.5\n30,1.5\n",
    "working/gradients.csv": """knob,size,gradients,microseconds,megabytes,trusted
rows,100,1,2,10,True
rows,1000,1,24,20,True
groups,10,1,2,10,True
groups,100,1,4,30,True
""",
    "calibration/calibration.csv": """size,family,method,dataset,seed,outcome,quantile_error,\
probability_error,evidence_error
small,a,auto,0,0,right and trusted,0.2,0.001,
small,a,auto,1,0,declined,,,
small,b,auto,0,0,wrongly trusted,0.1,,
""",
}


def posteriordb_run(out):
    """The gold standards have an ESS of 10,000 and took 2 s, so 0.12 is allowed, against 0.5 s."""
    run = Run(out)
    answers = {"near": 0.115, "off": 0.125, "uncertified": 0.2, "unmixed": 3.0, "stan": 0.0}
    answers["unentered"] = 1.0
    for case, error in answers.items():
        run.case(case, certified=not case.startswith("un"))
        run.answer(case, "auto", error, trusted=True, diagnostics={"chosen": "nested"})
    run.case("slow")
    run.answer("slow", "auto", status="timeout")

    def change(case, edit):
        path = CaseFolder(out, case).reference
        gold = load(ReferenceRecord, path)
        save(gold.model_copy(update=edit(gold)), path)

    own = {"estimates": normal_estimates(["a", "b"], 0.01)}
    change("unmixed", lambda _: {"rhat": 1.4})
    change("unentered", lambda _: {"bfmi": 0.1})
    change("stan", lambda gold: {"sampler": "stan", "own": gold.model_copy(update=own)})
    run.finish()
    manifest = {"format_version": 1, "config": {"limits": {"method_seconds": 49.5}}}
    (out / "manifest.json").write_text(json.dumps(manifest))


EARLIER = {"posteriordb": "fedcba9876543210"}


def write_pages(root):
    (root / "README.md").write_text(README)
    (root / "docs").mkdir()
    (root / "docs/performance.md").write_text(PERFORMANCE)


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    root = tmp_path_factory.mktemp("repository")
    for name, text in FILES.items():
        (root / "measured" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "measured" / name).write_text(text)
    posteriordb_run(root / "measured/posteriordb")
    write_pages(root)
    publish(root / "measured", root, "0123456789abcdef", EARLIER)
    return root


@pytest.mark.slow
def test_a_part_from_an_earlier_commit_is_named(made_up):
    page = (made_up / "results/published/README.md").read_text()
    assert "at commit `fedcba9876` instead: `posteriordb`." in page
    with pytest.raises(BayesBenchError, match="posteriordbs is not a folder"):
        publish(made_up / "measured", made_up, "0123", {"posteriordbs": "fedc"})


@pytest.fixture(params=["committed", pytest.param("made up", marks=pytest.mark.slow)])
def root(request):
    return ROOT if request.param == "committed" else request.getfixturevalue("made_up")


def table(root, name):
    path = root / "results/published" / f"{name}.csv"
    return list(csv.DictReader(path.read_text("utf-8").splitlines())) if path.exists() else []


def page(root):
    return (root / "results/published/README.md").read_text("utf-8")


def numbers(cell):
    found = re.findall(r"\d[\d,]*(?:\.\d+)?(?:e-?\d+)?", cell)
    return [float(number.replace(",", "")) for number in found]


def gain(model, prefix=""):
    ours, theirs = (model[prefix + name] for name in ("seconds", "sampler_seconds"))
    if not (ours and theirs):
        return None
    ours, theirs = float(ours), float(theirs)
    trusted = model["first_trusted"] == "True" if prefix else model["verdict"] == "trusted"
    return theirs / (ours if trusted and model["verdict"] != "wrongly trusted" else ours + theirs)


def rounded(*values):
    return [float(f"{value:.2g}") for value in values if value is not None]


def spread(gains):
    if not (gains := [one for one in gains if one is not None]):
        return []
    mean = math.exp(sum(map(math.log, gains)) / len(gains))
    return [*rounded(mean, min(gains), max(gains)), len(gains)]


def counted(models):
    marked = sum(model["truth"] == "uncertified" for model in models)
    return [len(models), marked] if marked else [len(models)]


def test_the_headlines_follow_from_the_table_of_models(root):
    groups, expected = defaultdict(list), {}
    for model in table(root, "models"):
        groups[model["suite"], "yes" if model["tuned"] == "True" else "no"].append(model)
    for key, group in groups.items():
        judged, apart = ([m for m in group if m["judged"] == flag] for flag in ("True", "False"))
        right = [model for model in judged if model["verdict"] == "trusted"]
        wrong = [model for model in judged if model["verdict"] == "wrongly trusted"]
        assert all(float(model["error"]) <= float(model["allowed"]) for model in right)
        trusted = len(right + wrong)
        expected[key] = [
            counted(judged),
            [trusted, round(100 * (trusted / len(judged)))] if judged else [],
            counted(wrong),
            [sum(model["family"] == "deterministic" for model in right)],
            spread(map(gain, judged)),
            spread(gain(model, "first_") for model in group),
            [len(apart), sum(model["verdict"] == "trusted" for model in apart)] if apart else [0],
        ]
    for text in (page(root), (root / "README.md").read_text("utf-8")):
        shown = {(row[0], row[1]): [*map(numbers, row[2:])] for row in rows(text, "Suite")}
        assert shown == expected
        assert ("No suite has been measured." in text) == (not expected)


def test_the_other_figures_follow_from_their_tables(root):
    shown = {row[0].rstrip("`†"): numbers(" ".join(row[4:])) for row in rows(page(root), "Model")}
    figures = ("error", "allowed"), ("seconds", "sampler_seconds")
    assert shown == {
        model["case"]: [
            *rounded(*(float(model[n]) for n in figures[0] if model[n] not in ("", "inf"))),
            int(model["withheld"]),
            *rounded(*(float(model[name]) for name in figures[1] if model[name])),
            *rounded(gain(model), gain(model, "first_")),
        ]
        for model in table(root, "models")
    }
    families = table(root, "calibration")
    for size, method, *cells in rows(page(root), "Size"):
        own = [row for row in families if (row["size"], row["method"]) == (size, method)]
        promises = [name for name in own[0] if name.endswith(" broken")]
        names = [*own[0]][3:9] + [n for p in promises for n in (p, p.replace("broken", "made"))]
        assert numbers(" ".join(cells)) == [sum(int(row[n]) for row in own) for n in names]


def targets(root):
    text = (root / "docs/performance.md").read_text("utf-8")
    return {what: (*numbers(found), met) for what, _, found, met in rows(text, "What")}


def test_the_targets_of_speed_follow_from_the_table_of_models(root):
    models = [model for model in table(root, "models") if model["suite"] == "working"]
    mean, least, *_ = spread(map(gain, models))
    first = [one for model in models if (one := gain(model, "first_"))]
    shown = targets(root)
    assert shown["Refits of `working`, in geometric mean"][0] == mean
    assert shown["The slowest of the `working` refits"][0] == least
    assert [shown["First answers on `working`, in the median"][0]] == rounded(median(first))


@pytest.mark.slow
def test_a_target_is_met_missed_or_left_open(made_up):
    assert targets(made_up).items() >= {
        ("Wrongly trusted: `auto` on every suite, and the calibration", (4, "**no**")),
        ("Trusted and not wrong, in %: the eight `working_` models", (100, "yes")),
        ("Trusted and not wrong, in %: the eight `unseen_` models", (0, "**no**")),
        ("Refits of `everyday`, in geometric mean", ("\N{EN DASH}",)),
        ("A gradient's time at ten times the size, at worst", (12, "**no**")),
        ("A gradient's memory at ten times the size, at worst", (3, "yes")),
        ("The time for 100,000 counts over that for 10,000", (15, "**no**")),
        ("The GB for 100,000 counts", (1.5, "yes")),
        ("Against R: AR(1) counts, the least of three data sets", (1.5, "**no**")),
        ("Against R: VerbAgg", (1, "yes")),
    }


@pytest.mark.slow
def test_each_model_is_judged_and_charged_by_the_stated_rules(made_up):
    found = {
        model["case"]: (model["verdict"], model["judged"], *rounded(float(model["ratio"] or 0)))
        for model in table(made_up, "models")
    }
    assert found == {
        "near": ("trusted", "True", 50),
        "stan": ("trusted", "True", 50),
        "off": ("wrongly trusted", "True", 0.98),
        "uncertified": ("wrongly trusted", "True", 0.98),
        "unmixed": ("trusted", "False", 0),
        "unentered": ("trusted", "False", 50),
        "slow": ("failed", "True", 0.01),
        "working_clv": ("trusted", "True", 8),
        "working_mmm": ("trusted", "True", 0.5),
        "unseen_sem": ("wrongly trusted", "True", 0.75),
        "unseen_polls": ("failed", "True", 0.25),
        "large_counts": ("trusted", "True", 0),
        "large_lattice": ("trusted", "False", 100),
    }
    assert "| working | yes | 2 | 2 (100%) | 0 | 1 | 2 (0.5 to 8, n=2) | ≥ 4.5 " in page(made_up)
    assert "| working | no | 2 | 1 (50%) | 1 | 0 | 0.43 (0.25 to 0.75, n=2) | 0.75 " in page(
        made_up
    )
    assert "| large | yes | 1 | 1 (100%) | 0 | 0 |" in page(made_up)
    assert "| small | auto | 3 | 1 | 0 | 0 | 1 | 1 | 1 of 2 | 0 of 1 | 0 of 0 |" in page(made_up)


@pytest.mark.slow
def test_the_published_truths_are_ours_and_not_those_of_stan(made_up):
    assert [row["mean"] for row in table(made_up, "posteriordb/truths/stan")] == ["0.01", "0.01"]


@pytest.mark.slow
def test_what_is_absent_is_said_to_be_and_the_rest_of_the_readme_stays(made_up):
    assert "## The everyday suite\n\nThis suite is absent" in page(made_up)
    assert "## The rival samplers\n\nThis run is absent" in page(made_up)
    readme = (made_up / "README.md").read_text("utf-8")
    assert re.fullmatch(re.escape(README).replace("old", r"\n(\|.*\n)+"), readme)


@pytest.mark.slow
def test_publishing_again_replaces_what_was_published_and_nothing_else(made_up, tmp_path):
    root = shutil.copytree(made_up, tmp_path / "repository")
    (published := root / "results/published").joinpath("mine.txt").write_text("mine")
    publish(root / "measured", root, "0123456789abcdef", EARLIER)
    assert page(root) == page(made_up)
    shutil.rmtree(root / "measured/posteriordb")
    publish(root / "measured", root, "")
    assert "## The posteriordb suite\n\nThis suite is absent" in page(root)
    assert not (published / "posteriordb").exists()
    assert (published / "mine.txt").read_text() == "mine"


def test_a_damaged_measurement_changes_nothing(tmp_path):
    write_pages(tmp_path)
    (tmp_path / "measured/calibration").mkdir(parents=True)
    (tmp_path / "measured/calibration/calibration.csv").write_text("family\na\n")
    with pytest.raises(BayesBenchError, match=r"calibration\.csv cannot be read"):
        publish(tmp_path / "measured", tmp_path, "")
    assert (tmp_path / "README.md").read_text() == README
    assert not (tmp_path / "results").exists()


def test_every_line_of_the_tuned_list_names_a_published_model():
    selection = yaml.safe_load((ROOT / "config/publish/posteriordb.yaml").read_text())["cases"]
    known = [f"{suite}/{case}" for suite in catalogue.SUITES for case in catalogue.suite(suite)]
    known += [f"posteriordb/{case}" for case in selection]
    assert [pattern for pattern in tuned_patterns() if not matching(known, pattern)] == []
