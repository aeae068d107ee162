"""Work on many rows, in blocks that stay in the cache and that threads can share."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import pairwise
from math import ceil

import numpy as np

MAX_BLOCK_ROWS = 2**17
# With fewer blocks for each thread, waiting for the GIL costs more than the thread saves.
MIN_THREAD_BLOCKS = 2
# glibc's largest threshold for mapping a block by itself, and what a round allocates.
MAX_HEAP_BLOCK_BYTES = 31 * 2**20
ROUND_BYTES_PER_ROW = 100


def retain_heap(row_count: int) -> None:
    """Keep glibc from returning each round's arrays to the system, to fault them in again.

    It keeps free memory up to twice the largest block that was freed. This one is never touched.
    """
    np.empty(min(ROUND_BYTES_PER_ROW * row_count, MAX_HEAP_BLOCK_BYTES), np.uint8)


def map_row_blocks[T](function: Callable[[slice], T], row_count: int) -> Iterator[T]:
    """Yield `function` of each block of rows, in order.

    The blocks depend only on `row_count`, so no result depends on the number of threads.
    """
    if row_count <= MAX_BLOCK_ROWS:
        yield function(slice(0, row_count))
        return
    block_count = ceil(row_count / MAX_BLOCK_ROWS)
    bounds = (row_count * index // block_count for index in range(block_count + 1))
    blocks = [slice(*pair) for pair in pairwise(bounds)]
    thread_count = min(os.process_cpu_count() or 1, block_count // MIN_THREAD_BLOCKS)
    if thread_count < 2:
        yield from map(function, blocks)
        return
    context = copy_context()  # it has NumPy's error state
    with ThreadPoolExecutor(thread_count) as executor:
        yield from executor.map(
            lambda rows: context.copy().run(function, rows), blocks, buffersize=thread_count + 1
        )
