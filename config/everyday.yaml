# Two models of each of 14 everyday kinds. Most need the `data` extra.
suite: everyday

# The other methods decline models of this size, or take minutes over them.
methods: [auto, importance, laplace, nested]
