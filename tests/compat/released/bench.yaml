cases: [rates.py]
methods:
  laplace:
  gauss_hermite: {nodes: [3, 9]}
reference: {chains: 4, draws: 300, tune: 200, ess: 400}
