"""Choosing the best few columns in each row of scores."""

from libc.float cimport FLT_MAX
from libc.math cimport INFINITY

cdef enum:
    CHUNK = 32
    BUCKETS = 1024


cdef inline bint worse(const float *scores, const int *priority, int a, int b) noexcept nogil:
    if scores[a] != scores[b]:
        return scores[a] < scores[b]
    return priority[a] < priority[b] if priority[a] != priority[b] else a > b


cdef inline void sink(const float *scores, const int *priority, int *heap, Py_ssize_t size,
                      Py_ssize_t place, int column) noexcept nogil:
    """Put `column` at `place`, or below it, in a heap that has its worst column on top."""
    cdef Py_ssize_t child = 2 * place + 1
    while child < size:
        if child + 1 < size:
            child += worse(scores, priority, heap[child + 1], heap[child])
        if worse(scores, priority, column, heap[child]):
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = column


cdef inline void make_heap(const float *scores, const int *priority, int *heap,
                           Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t place
    for place in range(size // 2 - 1, -1, -1):
        sink(scores, priority, heap, size, place, heap[place])


cdef float safe_floor(const float *scores, int n, Py_ssize_t wanted) noexcept nogil:
    """A finite value that `wanted` scores reach, if as many are finite, and few more.

    It is found by bisection among the maxima of buckets, all in vectorized passes.
    """
    cdef float[BUCKETS] maxima
    cdef int size = min(n, BUCKETS), start = BUCKETS, k, reaching, _
    cdef float low = FLT_MAX, high = -FLT_MAX, middle
    for k in range(size):
        maxima[k] = scores[k] if scores[k] >= -FLT_MAX else -INFINITY
    while start < n:
        for k in range(min(n - start, BUCKETS)):
            maxima[k] = scores[start + k] if scores[start + k] > maxima[k] else maxima[k]
        start += BUCKETS
    reaching = 0
    for k in range(size):
        reaching += maxima[k] >= -FLT_MAX
        low = min(low, maxima[k] if maxima[k] >= -FLT_MAX else FLT_MAX)
        high = max(high, min(maxima[k], <float>FLT_MAX))
    if reaching < wanted:
        return -FLT_MAX
    for _ in range(16):
        middle, reaching = low / 2 + high / 2, 0
        for k in range(size):
            reaching += maxima[k] >= middle
        if reaching >= wanted:
            low = middle
        else:
            high = middle
    return low


cdef Py_ssize_t select(const float *scores, const int *priority, int n, int *heap,
                       Py_ssize_t wanted) noexcept nogil:
    """Write the best columns to `heap`, best first, and return how many there are."""
    cdef Py_ssize_t size = 0, place
    cdef int start = 0, stop, column, hits
    cdef float bar = safe_floor(scores, n, wanted) if wanted > CHUNK else -FLT_MAX
    while start < n:
        # Most chunks hold nothing that reaches the bar, and this count is vectorized.
        hits, stop = 0, start + min(CHUNK, n - start)
        for column in range(start, stop):
            hits += scores[column] >= bar
        for column in range(start, stop if hits else start):
            if not scores[column] >= bar:
                continue
            if size < wanted:
                heap[size] = column
                size += 1
                if size == wanted:
                    make_heap(scores, priority, heap, size)
            elif worse(scores, priority, heap[0], column):
                sink(scores, priority, heap, size, 0, column)
                bar = scores[heap[0]]
        start = stop
    if size < wanted:
        make_heap(scores, priority, heap, size)
    for place in range(size - 1, 0, -1):
        column, heap[place] = heap[place], heap[0]
        sink(scores, priority, heap, place, 0, column)
    return size


def best_columns(const float[:, ::1] scores, const int[::1] priority, int[:, ::1] out):
    """Fill each row of `out` with that row's best columns, best first, and then with -1.

    Ties go to the higher `priority`, then to the lower column. Minus infinity is never chosen.
    """
    cdef Py_ssize_t row, place, size, wanted = out.shape[1]
    if priority.shape[0] != scores.shape[1]:
        raise ValueError("expected one priority for each column")
    with nogil:
        for row in range(out.shape[0] if wanted else 0):
            size = select(&scores[row, 0], &priority[0], scores.shape[1], &out[row, 0], wanted)
            for place in range(size, wanted):
                out[row, place] = -1
