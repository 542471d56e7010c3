# Error against cost, for our methods and the rival samplers. These need the `samplers` extra.
suite: quick

methods:
  auto: {tolerance: [0.08, 0.02, 0.01]}
  gauss_hermite: {nodes: [3, 7, 15]}
  hamiltonian: {tolerance: [0.08, 0.02, 0.005]}
  importance: {points: [512, 4096, 32768]}
  laplace:
  blackjax_chees: {draws: [100, 500, 2500]}
  blackjax_mclmc: {draws: [250, 1500, 10000]}
  numpyro_nuts: {draws: [250, 1500, 10000]}
  nutpie_low_rank: {draws: [250, 1500, 10000]}
  walnutpie: {draws: [250, 1500, 10000]}
