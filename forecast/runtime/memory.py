"""Return freed memory to the operating system."""

import ctypes
import sys

import pyarrow as pa


def release_memory() -> None:
    """Trim Arrow's and glibc's free lists, which otherwise add one step's peak to the next one's."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
