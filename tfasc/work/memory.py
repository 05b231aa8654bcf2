"""How a process of our own takes memory from the system."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # From malloc.h.
MALLOC = {M_TRIM_THRESHOLD: 128 << 20, M_MMAP_THRESHOLD: 32 << 20, M_ARENA_MAX: 1}


def keep_freed_memory() -> None:
    """glibc would return each large array's pages to the system, and fault them in again for the next.

    It is not set in the environment, since we do not start a cluster's workers.
    """
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in MALLOC.items():
            ctypes.CDLL(None).mallopt(parameter, value)
