import os

# Most of the tests' time is compilation, which this halves. `make check` runs optimised code.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0 " + os.environ.get("XLA_FLAGS", "")
