# Other packages' methods beside ours. `make peers` runs them, with pymc-extras installed.
suite: quick
methods: [auto, laplace, pymc_nuts, pymc_advi, extras_laplace, extras_pathfinder, extras_dadvi]
