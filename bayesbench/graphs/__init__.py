"""PyTensor graphs: reading, rewriting and interpreting them, and turning them into JAX."""
