"""A latent field: its sparse density, its expansions, its draws and their checks."""
