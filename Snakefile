from snakemake.utils import min_version

min_version("9.27")


if "audit" in config:

    include: "workflow/rules/audit.smk"

else:

    include: "workflow/rules/run.smk"


rule all:
    default_target: True
    input:
        rules.report.output,
