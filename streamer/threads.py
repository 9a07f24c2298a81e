"""How the numerical libraries use threads. Set before they are imported."""

import os


def tame() -> None:
    # Threads that spin while they wait make everything many times slower on a busy machine. Our matrix
    # products are small, and already run side by side.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
