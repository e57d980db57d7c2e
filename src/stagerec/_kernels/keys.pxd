# A score and its column as one integer. Keys order as scores do, and ties go to the lower column.

from libc.float cimport FLT_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t, uint64_t

from stagerec._kernels.special cimport bits_of, from_bits
from stagerec._kernels.vector cimport LANES, lanes_reaching, load, lowest_bit

cdef enum:
    BUCKETS = 1024


cdef inline uint64_t key_of(float score, int column) noexcept nogil:
    cdef int32_t bits = bits_of(score)
    # Floats order as their bits do, once the sign is flipped and negative ones are inverted.
    cdef uint32_t ordered = <uint32_t>bits ^ (<uint32_t>(bits >> 31) | 0x80000000U)
    return <uint64_t>ordered << 32 | <uint32_t>~column


cdef inline int column_of(uint64_t key) noexcept nogil:
    return ~<int><uint32_t>key


cdef inline float positive_score_of(uint64_t key) noexcept nogil:
    return from_bits(<int32_t>(key >> 32) & 0x7fffffff)


cdef inline float safe_floor(const float *scores, int n, Py_ssize_t wanted) noexcept nogil:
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


cdef inline Py_ssize_t keys_reaching(const float *scores, Py_ssize_t n, float bar,
                                     uint64_t *keys) noexcept nogil:
    """Write the keys of the scores that reach `bar`, and return how many there are."""
    cdef Py_ssize_t chunk, column, size = 0
    cdef unsigned int hits
    for chunk in range(n // LANES):
        hits = lanes_reaching(load(scores + chunk * LANES), bar)
        while hits:
            column = chunk * LANES + lowest_bit(hits)
            keys[size] = key_of(scores[column], column)
            size, hits = size + 1, hits & (hits - 1)
    for column in range(n // LANES * LANES, n):
        keys[size] = key_of(scores[column], column)
        size += scores[column] >= bar
    return size


cdef inline void move_largest_first(uint64_t *keys, Py_ssize_t n, Py_ssize_t wanted) noexcept nogil:
    """Quickselect on distinct keys."""
    cdef Py_ssize_t low = 0, stop = n if n > wanted else 0, middle
    cdef uint64_t draw = 1
    while stop - low > 1:
        middle = low + partition(keys + low, stop - low, &draw)
        if middle < wanted:
            low = middle + 1
        else:
            stop = middle


cdef inline void sort_largest(uint64_t *keys, Py_ssize_t n, Py_ssize_t wanted,
                              uint64_t *draw) noexcept nogil:
    """Quicksort distinct keys, largest first, as far as the first `wanted` places."""
    cdef Py_ssize_t middle
    while n > 1 and wanted > 0:
        middle = partition(keys, n, draw)
        sort_largest(keys + middle + 1, n - middle - 1, wanted - middle - 1, draw)
        n = middle


cdef inline Py_ssize_t partition(uint64_t *keys, Py_ssize_t n, uint64_t *draw) noexcept nogil:
    """Put the keys above a random pivot before it and the others after it; return its place.

    `draw` is the state of a linear congruential generator, so no natural order is a bad case.
    """
    draw[0] = draw[0] * 6364136223846793005ULL + 1442695040888963407ULL
    cdef Py_ssize_t above = 0, j = <Py_ssize_t>((draw[0] >> 32) * <uint64_t>(n - 1) >> 32)
    cdef uint64_t key, pivot = keys[j]
    keys[j] = keys[n - 1]
    for j in range(n - 1):  # without a branch, which would be mispredicted half of the time
        key = keys[j]
        keys[j] = keys[above]
        keys[above] = key
        above += key > pivot
    keys[n - 1] = keys[above]
    keys[above] = pivot
    return above
