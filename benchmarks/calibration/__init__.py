"""How often each method's verdict is right, on posteriors whose truths are exact."""
