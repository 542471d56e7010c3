"""One module for each figure: tables or draws in, a Matplotlib figure out."""
