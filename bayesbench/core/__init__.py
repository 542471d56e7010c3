"""The words that every part shares: densities, contexts, answers, findings and errors."""
