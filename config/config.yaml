# The defaults. A suite's file, and then your own, replace these key by key.
suite: quick

methods:
  auto:
  bayesian_quadrature: {points: [100, 400]}
  conditional: {nodes: [9, 17, 33]}
  gauss_hermite: {nodes: [3, 7, 15]}
  gaussian_mixture:
  grid: [default, {nodes: 15}]
  importance: {points: [1024, 8192]}
  laplace:
  monte_carlo: [{points: 10000}, {points: 10000, proposal: prior}]
  nested:
  orthogonal: [default, {nodes: 5}]
  sparse_grid: [default, {nodes: 5}]
  tierney_kadane:
  tweedie:
