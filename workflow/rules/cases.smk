rule approximate:
    """Check a case, and run each stale setting of each method on it."""
    output:
        "state/approximate/{case}.done",
        touch("state/checked/{case}.done"),
    log:
        "logs/approximate/{case}.log",
    threads: 1
    resources:
        mem_mb=LIMITS.memory_mb + SPARE_MB,
        runtime=minutes(LIMITS.case_seconds + LIMITS.method_seconds * min(len(PLAN.fits), 12)),
    params:
        digest=digest_for(PLAN, "approximate"),
    shell:
        "{JOB} approximate {params.digest} {wildcards.case} > {log} 2>&1"


rule reference:
    """Make the gold standard of a case that passed the check."""
    input:
        # This orders the two jobs. Whether the gold standard is stale is for its receipt to say.
        ancient("state/checked/{case}.done"),
    output:
        "state/reference/{case}.done",
    log:
        "logs/reference/{case}.log",
    threads: 1
    resources:
        mem_mb=LIMITS.memory_mb + SPARE_MB,
        runtime=minutes(LIMITS.case_seconds + LIMITS.reference_seconds),
    params:
        digest=digest_for(PLAN, "reference"),
    shell:
        "{JOB} reference {params.digest} {wildcards.case} > {log} 2>&1"
