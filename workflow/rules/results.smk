rule score:
    """Score every approximation, and write the tables and the manifest."""
    input:
        expand("state/{job}/{case}.done", job=["approximate", "reference"], case=PLAN.cases),
    output:
        "state/score.done",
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
    params:
        digest=digest_for(PLAN, "score"),
    shell:
        "{JOB} score {params.digest} > {log} 2>&1"


rule report:
    """Draw the page of each case that changed, and the overview."""
    input:
        rules.score.output,
    output:
        "state/report.done",
        report(
            expand("report/figures/{name}.svg", name=["map", "solved", "verdicts"]),
            caption="../report/figure.rst",
            category="Overview",
        ),
        report("report/summary.md", caption="../report/summary.rst", category="Overview"),
    log:
        "logs/report.log",
    threads: min(4, len(PLAN.cases))
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        digest=digest_for(PLAN, "report"),
    shell:
        "{JOB} report {params.digest} {threads} > {log} 2>&1"
