"""Made-up results folders: records with chosen errors, scored by the real tables."""

import json
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import (
    ApproximationRecord,
    CaseRecord,
    Estimates,
    ReferenceRecord,
    Timing,
    save,
)
from bayesbench.bench.reference.storage import write_draws
from bayesbench.bench.report.judging import judge
from bayesbench.bench.scoring.tables import write_tables
from bayesbench.core.layout import Layout

Z95 = stats.norm.ppf(0.95)
ESS = 10_000
NUTS_SECONDS, NUTS_COMPILE_SECONDS = 2.0, 10.0
MARKUP = '<img src=x onerror=alert(1)> $\\frac{$ "é" | *a* & 日本'
REASON = "This rule needs 576,650,390,625 evaluations, and the limit (max_evaluations) is 500,000."
SECRET = "salary of Ada is 5150"
CRASH = f"/home/ada/my models/pay.py, line 3: ValueError: {SECRET}"
METHODS = [
    *("auto", "laplace", "gauss_hermite", "importance", "nested", "grid", "orthogonal"),
    *("sparse_grid", "gaussian_mixture", "tierney_kadane", "monte_carlo", "bayesian_quadrature"),
    *("conditional", "tweedie", "pymc_nuts", "pymc_advi", "extras_laplace", "extras_pathfinder"),
    *("extras_dadvi", "hamiltonian", "blackjax_mclmc", "numpyro_nuts"),
]


def normal_estimates(labels, mean=0.0, quantiles=True):
    mean = np.broadcast_to(mean, len(labels))
    ends = {"q05": mean - Z95, "q50": mean, "q95": mean + Z95} if quantiles else {}
    lists = {name: list(values) for name, values in ends.items()}
    return Estimates(labels=labels, mean=list(mean), sd=[1.0] * len(labels), **lists)


class Run:
    """Every parameter of every case is a standard normal, unless a test edits the records."""

    def __init__(self, out):
        self.out, self.rows, self.labels = out, [], {}
        self.rng = np.random.default_rng(0)

    def case(
        self,
        name,
        shapes=None,
        exact=False,
        sampler="nuts",
        certified=True,
        low_rank=None,
        **fields,
    ):
        layout = Layout(shapes or {"a": (), "b": ()})
        labels = self.labels[name] = layout.labels
        folder = CaseFolder(self.out, name)
        answer = normal_estimates(labels) if exact else None
        record = CaseRecord(case=name, dimension=len(labels), scored=labels, exact=answer, **fields)
        save(record, folder.description)
        if sampler == "none":
            reference = ReferenceRecord(case=name, status="skipped", sampler="none")
            save(reference, folder.reference)
            return
        draws = self.rng.normal(size=(4, 100, len(labels)))
        energy = {"energy": self.rng.normal(size=(4, 100))} if sampler == "nuts" else {}
        write_draws(folder.reference_draws, layout, labels, draws, energy)
        precision = {"mcse_mean": 0.01, "mcse_sd": 0.007, "rhat": 1.001}
        precision |= {"ess_bulk": ESS, "ess_tail": ESS, "mcse_q05": 0.02, "mcse_q95": 0.02}
        timed = sampler != "stan"
        reference = ReferenceRecord(
            case=name,
            certified=certified,
            reason="" if certified else "12 of the transitions diverged.",
            sampler=sampler,
            chains=4,
            draws=100,
            ess_target=ESS,
            rhat=1.001,
            ess_bulk=ESS,
            ess_tail=ESS,
            divergences=(0 if certified else 12) if energy else None,
            seconds=NUTS_SECONDS if timed else None,
            compile_seconds=NUTS_COMPILE_SECONDS if timed else None,
            evaluations=200_000 if energy else None,
            low_rank=low_rank,
            estimates=normal_estimates(labels),
            precision={column: [value] * len(labels) for column, value in precision.items()},
        )
        save(reference, folder.reference)

    def answer(self, case, method, error=0.0, setting="default", draws=True, seed=None, **fields):
        """`error` shifts the mean of the case's last parameter."""
        labels, folder = self.labels[case], CaseFolder(self.out, case)
        mean = np.zeros(len(labels))
        mean[-1] = error
        record = ApproximationRecord(case=case, method=method, setting=setting, seed=seed)
        record.call = f"bb.approximate(model, {method!r})"
        if fields.get("status", "ok") == "ok":
            usual = {"seconds": 0.01, "compile_seconds": 0.99, "evaluations": 100}
            fields = usual | {"estimates": normal_estimates(labels, mean, draws)} | fields
        save(record.model_copy(update=fields), folder.approximation(method, setting, seed))
        if draws and fields.get("status", "ok") == "ok":
            values = mean + self.rng.normal(size=(200, len(labels)))
            np.savez(folder.approximation_draws(method, setting, seed), labels=labels, draws=values)
        self.rows.append((case, method, setting, seed))

    def judged(self):
        return judge(self.finish())

    def finish(self):
        manifest = {
            "format_version": 1,
            "versions": {"pymc": "6.3.2"},
            "hardware": {"processor": "Made-up CPU", "cores": 2},
            "config": {"methods": {"mine": {"default": {"table": "/home/ada/my models/pay.csv"}}}},
        }
        (self.out / "manifest.json").write_text(json.dumps(manifest))
        return write_tables(self.out, self.rows)


def crowded_run(out):
    """As many methods and settings as the largest suite has, names as long, and every outcome."""
    run = Run(out)
    names = [f"mesquite-logmesquite_logvolume_{k}" for k in range(5)]
    for k, name in enumerate(names):
        sampler = "smc" if k == 1 else "nuts"
        # The first is exact, though its run of NUTS is uncertified.
        run.case(name, {"beta": (3,), "sigma": ()}, k % 3 == 0, sampler, certified=k not in (0, 4))
    for rows in (100, 9000, 10000):
        names.append(f"logistic-rows{rows}")
        low_rank = Timing(seconds=1.0, evaluations=40_000, ess_bulk=ESS)
        knobs = {"rows": rows, "dimension": 2}
        run.case(names[-1], family="logistic", parameters=knobs, low_rank=low_rank)
    for (k, case), (m, method) in product(enumerate(names), enumerate(METHODS)):
        family = "chains" if m == 19 or (m == 0 and k in (2, 5)) else "deterministic"
        family = "peer" if m >= 14 and m != 19 else family
        skipped = 3 < m < 19 and run.rng.random() < 0.2
        level = m if m < 19 else 9
        for step, seed in product(range(1 + m % 3), range(3) if m in (0, 10) else [None]):
            setting = f"nodes={3 + 4 * step}" if step else "default"
            if skipped or (k + m + step) % 23 == 9 or (k, m, seed) == (2, 10, 1):
                status = "skipped" if skipped else ("failed", "timeout")[k % 2]
                fields = {"status": status, "reason": CRASH if status == "failed" else REASON}
                run.answer(case, method, 0, setting, seed=seed, family=family, **fields)
                continue
            error = 10 ** run.rng.normal(-2.2 + level / 9 - step / 2, 0.3)
            error += 0.3 * ((k == 2 and family == "deterministic") or (k, m, seed) == (7, 10, 0))
            seconds = 10 ** run.rng.normal(-2.5 + m / 10 + step / 2, 0.3)
            trusted = bool(not 13 < m < 19 and error < 10 ** run.rng.normal(-1.3, 0.2))
            if (k, m) in ((2, 1), (2, 20), (5, 3)):
                trusted, error = True, 0.11 if k == 5 else 0.4
            fields = {"seconds": seconds, "evaluations": int(1e5 * seconds) + 1, "family": family}
            fields |= {"trusted": trusted, "reason": "" if trusted else REASON}
            fields |= {"log_evidence": -12 + error, "compile_seconds": run.rng.uniform(1, 3)}
            chosen = "hamiltonian" if family == "chains" else METHODS[2 + k % 3]
            fields["diagnostics"] = {} if m else {"chosen": chosen}
            if (k, m) == (2, 19):
                fields["estimates"] = withholding(run.labels[case], "beta[0]")
            if (k, m, step) == (2, 2, 0):
                fields["estimates"] = Estimates(labels=["sigma"], mean=[0.0], sd=[1.0])
            run.answer(case, method, error, setting, m != 9, seed, **fields)
    narrow = {"labels": run.labels[names[2]], "draws": 0.2 * run.rng.normal(size=(200, 4))}
    np.savez(CaseFolder(out, names[2]).approximation_draws("laplace", "nodes=7"), **narrow)
    return run.finish()


def withholding(labels, label):
    estimates = normal_estimates(labels)
    estimates.withheld = [label]
    estimates.mean[labels.index(label)] = estimates.sd[labels.index(label)] = np.nan
    return estimates


def row_of(board: pd.DataFrame, method):
    return board.set_index("method").loc[method]
