"""The built-in cases, one file for each model, in the form that a user's own file has."""
