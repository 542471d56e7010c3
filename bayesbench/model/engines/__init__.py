"""What evaluates the graphs of a model at many points: JAX, or else PyTensor."""
