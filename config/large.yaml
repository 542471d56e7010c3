# Models with thousands of crossed, spatial or temporal effects. Most need the `data` extra.
suite: large

# The other methods decline models of this size.
methods: [auto]
