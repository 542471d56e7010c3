from bayesbench.bench.report.figures.growth import find_growths


def test_a_series_holds_the_other_knobs_fixed_and_shows_where_the_best_changes(run):
    for rows, dimension in ((1000, 2), (10, 2), (10, 8)):
        case = f"glm-{rows}-{dimension}"
        run.case(case, family="glm", parameters={"rows": rows, "dimension": dimension})
        run.answer(case, "grid", seconds=1e-4 * 3**dimension)
        run.answer(case, "laplace", 0.0 if rows > 10 else 0.3, seconds=1e-5)
        run.answer(case, "importance", seconds=0.01)
    growths = find_growths(run.out, run.judged())
    assert {g.title: [(size, row.method) for size, row in g.winners] for g in growths} == {
        "glm by rows, dimension=2": [(10, "grid"), (1000, "laplace")],
        "glm by dimension, rows=10": [(2, "grid"), (8, "importance")],
    }
