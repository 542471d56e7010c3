cases: [rates.py, genetic_linkage]
methods: [laplace]
reference: {chains: 4, draws: 300, tune: 200, ess: 400}
