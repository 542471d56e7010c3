from snakemake.utils import min_version

min_version("9.27")


if "audit" in config:

    include: "workflow/rules/audit.smk"

else:

    include: "workflow/rules/common.smk"
    include: "workflow/rules/cases.smk"
    include: "workflow/rules/results.smk"


rule all:
    default_target: True
    input:
        rules.report.output,
