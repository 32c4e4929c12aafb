"""Tells glibc to keep the memory that one batch frees for the next.

Left alone it gives each batch's megabytes back to the kernel, and then faults them in again a page at a time: 40 µs
for a mail of 41 KB. The peak stays the same.
"""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h
LARGEST_REUSED = 32 << 20  # glibc allows no more; a batch is half of it
MOST_KEPT = 96 << 20  # a batch from Kafka is in memory four times over, on its way from the socket


def keep_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        if mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED):  # the other alone would make every large block a new mapping
            mallopt(M_TRIM_THRESHOLD, MOST_KEPT)
