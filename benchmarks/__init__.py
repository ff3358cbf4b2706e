"""Speed and memory targets. `make bench` runs them; docs/performance.md has the figures."""

import os

# Set before any library starts its pool: an idle BLAS thread spins, and its time counts as the process's.
os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
