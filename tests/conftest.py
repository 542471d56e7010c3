import os

# Most of the tests' time is compilation, which this halves. `make check` runs optimised code.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0 " + os.environ.get("XLA_FLAGS", "")
# The test processes already fill the cores, and BLAS threads that wait for one keep it busy.
os.environ.update(OPENBLAS_NUM_THREADS="1", PJRT_NPROC="1")
