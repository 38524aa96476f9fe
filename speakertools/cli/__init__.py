"""The sid-* commands. Each module parses, opens tables and calls the library."""

import os

# BLAS reads these when numpy loads. With one thread, parallel jobs do not fight over cores and results do
# not depend on the machine's size. --num-threads spreads whole items over threads instead.
for _name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
    os.environ[_name] = "1"
