include: "workflow/rules/common.smk"
include: "workflow/rules/cases.smk"
include: "workflow/rules/results.smk"


rule all:
    default_target: True
    input:
        rules.report.output,
