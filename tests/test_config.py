import json

import pytest

from bayesbench.bench import catalogue
from bayesbench.bench.config import WORKFLOW_ROOT, Config, load_config
from bayesbench.bench.run.planning import make_plan
from bayesbench.bench.run.selection import narrowed
from bayesbench.core.errors import BayesBenchError
from bayesbench.methods import built_in_methods

CLEAN = """\
cases: [bioassay, {family: logistic_regression, rows: [10, 10000]}]
methods:
  importance: {points: [1000, 10000]}
  monte_carlo: {proposal: prior}
reference: {draws: 1000}
"""


@pytest.fixture
def plan_of(tmp_path):
    def plan(content):
        file = tmp_path / "bench.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return make_plan(load_config([file]), tmp_path / "out")

    return plan


def test_a_config_gives_cases_and_ladders_and_no_default_method_leaks_in(plan_of):
    plan = plan_of(CLEAN)
    assert [case.name for case in plan.cases.values()] == [
        "bioassay",
        "logistic_regression-rows=10",
        "logistic_regression-rows=10000",
    ]
    assert [(method.name, setting) for method, setting in plan.settings] == [
        ("importance", "points=1000"),
        ("importance", "points=10000"),
        ("monte_carlo", "proposal=prior"),
    ]
    assert plan.methods[0].settings["points=1000"] == {"points": 1000, "max_evaluations": 500_000}


def test_seeds_replicate_what_is_random_unless_a_setting_names_its_seed(plan_of):
    plan = plan_of("seeds: 2\nmethods: {laplace: , monte_carlo: [default, {seed: 7}], nested: }")
    assert [(method.name, setting, seed) for method, setting, seed in plan.fits] == [
        ("laplace", "default", None),
        ("monte_carlo", "default", 0),
        ("monte_carlo", "default", 1),
        ("monte_carlo", "seed=7", None),
        ("nested", "default", 0),
        ("nested", "default", 1),
    ]
    with pytest.raises(BayesBenchError, match="seeds is 0"):
        plan_of("seeds: 0")


@pytest.mark.parametrize(
    "written",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("10000", "1e4").replace("1000", "1.0E+3"),
        CLEAN.replace("10000", "10_000").replace("[10,", "[010,"),
        CLEAN.upper(),
    ],
    ids=["windows", "utf-16", "exponents", "grouped and padded", "capitals"],
)
def test_a_config_as_people_write_it_gives_the_same_plan(plan_of, written):
    assert plan_of(written) == plan_of(CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("casse: [bioassay]", "'casse'.*'cases'"),
        ("cases: [bioasay]", "'bioasay'.*'bioassay'"),
        ("suite: quik", "'quik'.*'quick'"),
        ("methods: [laplase]", "'laplase'.*'laplace'"),
        ("methods: {gauss_hermite: {node: 3}}", "'node'.*'nodes'"),
        ("methods: {gauss_hermite: {nodes: 2.5}}", "nodes=2.5"),
        ("methods: {gauss_hermite: [3, 5]}", "no option's name"),
        ("methods: []", "empty"),
        ("reference: {chain: 3}", "'chain'.*'chains'"),
        ("limits: {memory_mb: -1}", "limits.memory_mb is -1"),
        ("cases: [{family: logistic_regression, row: 5}]", "'row'.*'rows'"),
        ("cases: [absent.py]", "no model file"),
        ("methods:\n  laplace:\n  laplace:", "line 3: 'laplace' is given twice"),
        ("cases: [a\nmethods: b", "line 2"),
        pytest.param("cases: " + "[" * 100_000, "nested too deeply", id="brackets"),
        pytest.param("cases:\n" + "- " * 100_000, "nested too deeply", id="dashes"),
        pytest.param("cases: &a [*a]", "nested too deeply", id="cycle"),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20)),
            "too many values",
            id="aliases",
        ),
        pytest.param("#" * 2**21, "too large", id="size"),
        ("out: 2026-13-45", "cannot be read"),
        ("limits:\n\tmemory_mb: 9", "indent with spaces"),
        ("suite:\xa0quick\nout: x", "no-break spaces"),
        ('out: "a\\0b"', "cannot be a path"),
        ("- bioassay", "keys and values"),
        ("# caf\xe9".encode("cp1252"), "UTF-8"),
        ("{suite: posteriordb, posteriordb: nowhere}", "holds no posterior_database"),
    ],
)
def test_bad_input_is_refused_with_its_cause(plan_of, content, message):
    with pytest.raises(BayesBenchError, match=message):
        plan_of(content)


def test_paths_are_relative_to_the_file_and_one_stem_names_one_case(plan_of, tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "fit.py").touch()
    plan = plan_of("{cases: [a/fit.py, b/../a/fit.py], methods: laplace}")
    assert [case.spec.path for case in plan.cases.values()] == [tmp_path / "a/fit.py"]
    with pytest.raises(BayesBenchError, match=r"a/fit\.py and .*b/fit\.py"):
        plan_of("cases: [a/fit.py, b/fit.py]")


def test_a_broken_method_file_is_refused_with_its_line(plan_of, tmp_path):
    (tmp_path / "mine.py").write_text("\nimport no_such_module")
    with pytest.raises(BayesBenchError, match=r"mine\.py, line 2: ModuleNotFoundError"):
        plan_of("methods: [mine.py]")


def test_the_command_line_narrows_the_config_and_keeps_its_ladders(tmp_path):
    config = narrowed(load_config(), ["PUMPS"], ["Gauss_Hermite"], suite=False)
    plan = make_plan(config, tmp_path)
    assert list(plan.cases) == ["pumps"]
    assert [setting for _, setting in plan.settings] == ["nodes=3", "nodes=7", "nodes=15"]


def test_the_defaults_are_the_quick_suite_and_every_deterministic_method(tmp_path):
    plan = make_plan(load_config(), tmp_path)
    ours = {name for name, path in built_in_methods().items() if path.parent.name != "peers"}
    assert {case.name for case in plan.cases.values()} == set(catalogue.suite("quick"))
    assert {method.name for method in plan.methods} == ours - {"hamiltonian"}


@pytest.mark.parametrize("file", sorted(WORKFLOW_ROOT.glob("config/*.yaml")), ids=lambda f: f.stem)
def test_each_shipped_config_is_valid(file, tmp_path):
    (tmp_path / "posterior_database").mkdir()
    assert make_plan(load_config([file], {"posteriordb": str(tmp_path)}), tmp_path).cases


@pytest.mark.parametrize("suite", catalogue.SUITES)
def test_each_suite_has_its_config_and_its_cases(suite, tmp_path):
    (tmp_path / "posterior_database").mkdir()
    plan = make_plan(load_config([], {"suite": suite, "posteriordb": str(tmp_path)}), tmp_path)
    assert {case.name for case in plan.cases.values()} == set(catalogue.suite(suite))


def test_the_schema_is_that_of_the_config():
    stored = json.loads((WORKFLOW_ROOT / "workflow/schemas/config.schema.json").read_text())
    assert stored == Config.model_json_schema(), "Run: python -m bayesbench.bench.config"
