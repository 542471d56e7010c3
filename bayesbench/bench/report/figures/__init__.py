"""One module for each figure: tables or draws in, a Matplotlib figure and its data out."""
