from bayesbench.bench import snakefile
from bayesbench.bench.report.files import OVERVIEW_FIGURES
from bayesbench.bench.report.files import SUMMARY
from bayesbench.bench.run.jobs import jobs_of
from bayesbench.bench.snakefile import JOB
from bayesbench.bench.snakefile import SPARE_MB
from bayesbench.bench.snakefile import minutes

# Validates the config, locks the results folder, and names each job by all that it depends on.
PLAN = snakefile.plan_for(workflow)
LIMITS = PLAN.limits
*OF_CASES, SCORE, REPORT = jobs_of(PLAN)


# Paths below are relative and hold only slugs, so no name or path of a user reaches a shell.
workdir: str(PLAN.out)


report: "../report/workflow.rst"


wildcard_constraints:
    case="[a-z0-9_-]+",
    digest="[0-9a-f]+",


onstart:
    snakefile.redo_forced(workflow, PLAN)


onsuccess:
    snakefile.raise_faults(PLAN)


rule approximate:
    """Check a case, and run each setting of each method that has not yet run on it."""
    output:
        "work/jobs/approximate/{case}/{digest}.json",
    log:
        "logs/approximate/{case}/{digest}.log",
    threads: 1
    resources:
        mem_mb=LIMITS.memory_mb + SPARE_MB,
        runtime=minutes(LIMITS.case_seconds + LIMITS.method_seconds * min(len(PLAN.fits), 12)),
    shell:
        "{JOB} approximate {wildcards.digest} {wildcards.case} > {log} 2>&1"


rule reference:
    """Make the gold standard of a case that passed the check."""
    input:
        snakefile.check_of_case(workflow, PLAN),
    output:
        "work/jobs/reference/{case}/{digest}.json",
    log:
        "logs/reference/{case}/{digest}.log",
    threads: 1
    resources:
        mem_mb=LIMITS.memory_mb + SPARE_MB,
        runtime=minutes(LIMITS.case_seconds + LIMITS.reference_seconds),
    shell:
        "{JOB} reference {wildcards.digest} {wildcards.case} > {log} 2>&1"


rule score:
    """Score every approximation, and write the tables and the manifest."""
    input:
        [job.target for job in OF_CASES],
    output:
        SCORE.target,
        report(
            expand("tables/{name}.csv", name=["scores", "estimates", "references", "cases"]),
            caption="../report/table.rst",
            category="Tables",
        ),
    log:
        "logs/score.log",
    threads: 1
    resources:
        mem_mb=4000,
        runtime=30,
    shell:
        "{JOB} score {SCORE.digest} > {log} 2>&1"


rule report:
    """Draw the page of each case that changed, and the overview."""
    input:
        rules.score.output,
    output:
        REPORT.target,
        report(OVERVIEW_FIGURES, caption="../report/figure.rst", category="Overview"),
        report(SUMMARY, caption="../report/summary.rst", category="Overview"),
    log:
        "logs/report.log",
    threads: min(4, len(PLAN.cases))
    resources:
        mem_mb=4000,
        runtime=60,
    shell:
        "{JOB} report {REPORT.digest} {threads} > {log} 2>&1"
