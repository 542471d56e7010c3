# The full suite of `make publish`, with shorter gold standards than a run has by default.
suite: full
reference: {ess: 2500, budget_seconds: 20}
limits: {reference_seconds: 150, method_seconds: 60}
