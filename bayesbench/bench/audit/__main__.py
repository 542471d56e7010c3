"""A job, run in the audit's folder: `python -m bayesbench.bench.audit RULE [ARGUMENT]`."""

import sys
from pathlib import Path

from bayesbench.bench.audit.plan import DRAFT, AuditPlan, AuditSettings
from bayesbench.bench.records import load
from bayesbench.bench.run.environment import job_environment
from bayesbench.bench.run.failures import reporting_failure
from bayesbench.bench.run.results_folder import AUDIT_PLAN


def main(rule: str, argument: str = "") -> None:
    out = Path.cwd()
    plan = None if rule == "plan" else load(AuditPlan, AUDIT_PLAN)
    settings = plan.settings if plan else AuditSettings.model_validate_json(DRAFT.read_bytes())
    # The imports follow the environment, which NumPy and JAX read when they load.
    with reporting_failure(out, settings.model), job_environment(None):
        if plan and rule == "report":
            from bayesbench.bench.audit.page import report

            return report(plan, out)
        from bayesbench.bench.audit import jobs

        if plan:
            return {"fit": jobs.fit, "gold": jobs.gold}[rule](plan, out, argument)
        return jobs.plan(settings, out)


if __name__ == "__main__":
    main(*sys.argv[1:])
