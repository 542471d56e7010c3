from bayesbench.bench.jobs.snakefile import JOB
from bayesbench.bench.jobs.snakefile import SPARE_MB
from bayesbench.bench.jobs.snakefile import digest_for
from bayesbench.bench.jobs.snakefile import minutes
from bayesbench.bench.jobs.snakefile import plan_for
from bayesbench.bench.jobs.snakefile import raise_faults
from bayesbench.bench.jobs.snakefile import redo_forced

# Validates the config, locks the results folder, and identifies each case by its model.
PLAN = plan_for(workflow)
LIMITS = PLAN.limits


# Paths below are relative and hold only slugs, so no name or path of a user reaches a shell.
workdir: str(PLAN.out)


report: "../report/workflow.rst"


wildcard_constraints:
    case="[a-z0-9_-]+",


onstart:
    redo_forced(workflow, PLAN)


onsuccess:
    raise_faults(PLAN)
