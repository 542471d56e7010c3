"""How often each method's verdict is right, on small posteriors whose truths come from grids."""
