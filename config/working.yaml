# Models as analysts write them, most of them far from Gaussian. Some need the `data` extra.
suite: working

# The other methods decline models of this size, or take minutes over them.
methods: [auto, hamiltonian, importance, laplace, nested]
