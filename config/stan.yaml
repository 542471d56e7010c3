# Our own gold standards beside Stan's published draws. It needs a clone of posteriordb.
cases:
  - eight_schools-eight_schools_noncentered
  - garch-garch11
  - gp_pois_regr-gp_regr
  - low_dim_gauss_mix-low_dim_gauss_mix
methods: [auto]
reference: {posteriordb: both}
