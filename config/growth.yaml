# How each method's cost and error grow with the size of a model. The report plots each knob.
cases:
  - {family: rotated_gamma, dimension: [2, 4, 8, 16, 32]}
  - {family: logistic_regression, rows: [100, 1000, 10000]}
  - {family: random_intercept_logistic, groups: [10, 40, 160]}

methods: [auto, gauss_hermite, importance, laplace, nested, sparse_grid]
