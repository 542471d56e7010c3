# Other packages' methods beside ours. The extras_ ones need the `peers` extra.
suite: quick
methods: [auto, laplace, pymc_nuts, pymc_advi, extras_laplace, extras_pathfinder, extras_dadvi]
