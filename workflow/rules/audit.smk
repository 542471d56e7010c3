from bayesbench.bench.snakefile import AUDIT_JOB
from bayesbench.bench.snakefile import audit_for

# Checks the model, locks the folder, and names the work by all that it depends on.
AUDIT, OUT = audit_for(workflow)
FITS = [str(AUDIT.fits_file(chunk)) for chunk in AUDIT.chunks]


workdir: str(OUT)


wildcard_constraints:
    chunk=r"\d+-\d+",
    pick=r"\d+",


rule audit_fit:
    """Fit one chunk of the data sets, and rank the true values."""
    output:
        str(AUDIT.fits_file("{chunk}")),
    log:
        "logs/fit-{chunk}.log",
    threads: 1
    resources:
        mem_mb=4000,
        runtime=AUDIT.fit_minutes,
    shell:
        "{AUDIT_JOB} fit {wildcards.chunk} > {log} 2>&1"


rule audit_gold:
    """Choose one data set, and compare its fit with a gold standard."""
    input:
        FITS,
    output:
        str(AUDIT.gold_file("{pick}")),
    log:
        "logs/gold-{pick}.log",
    threads: 1
    resources:
        mem_mb=4000,
        runtime=120,
    shell:
        "{AUDIT_JOB} gold {wildcards.pick} > {log} 2>&1"


rule report:
    """Test the calibration, give the advice, and write the tables and the page."""
    input:
        FITS,
        [str(AUDIT.gold_file(pick)) for pick in AUDIT.picks],
    output:
        "audit.json",
        "report/index.html",
        "tables/fits.csv",
        "tables/estimates.csv",
    log:
        "logs/report.log",
    threads: 1
    resources:
        mem_mb=4000,
        runtime=30,
    shell:
        "{AUDIT_JOB} report > {log} 2>&1"
