from bayesbench.bench.run.snakefile import JOB
from bayesbench.bench.run.snakefile import SPARE_MB
from bayesbench.bench.run.snakefile import digest_for
from bayesbench.bench.run.snakefile import minutes
from bayesbench.bench.run.snakefile import plan_for
from bayesbench.bench.run.snakefile import raise_faults
from bayesbench.bench.run.snakefile import redo_forced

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
