"""The sid-* commands. Each module is named after its command, and parses, calls the library and prints."""

import gc
import os
import signal

# BLAS reads these when numpy loads. With one thread, parallel jobs do not fight over cores and results do
# not depend on the machine's size. --num-threads spreads whole items over threads instead.
for _name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
    os.environ[_name] = "1"

# Until the command runs there is nothing to clean up, so Ctrl-C just ends it. Otherwise it would break into an import.
if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, signal.SIG_DFL)

# By default the collector searches again after every 700 new objects, which slows imports.
gc.set_threshold(100_000)
