# A score and its column as one integer. Keys order as scores do, and ties go to the lower column.

from libc.float cimport FLT_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from stagerec._kernels.vector cimport LANES, lanes_reaching, load, lowest_bit

cdef enum:
    BUCKETS = 1024


cdef inline uint64_t key_of(float score, int column) noexcept nogil:
    cdef int32_t bits
    memcpy(&bits, &score, 4)
    # Floats order as their bits do, once the sign is flipped and negative ones are inverted.
    cdef uint32_t ordered = <uint32_t>bits ^ (<uint32_t>(bits >> 31) | 0x80000000U)
    return <uint64_t>ordered << 32 | <uint32_t>~column


cdef inline int column_of(uint64_t key) noexcept nogil:
    return ~<int><uint32_t>key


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
    """Quickselect on distinct keys, with a partition that does not branch."""
    cdef Py_ssize_t low = 0, high = n - 1 if n > wanted else 0, middle, j
    cdef uint64_t pivot, key, draw = 1
    while low < high:
        draw = draw * 6364136223846793005ULL + 1442695040888963407ULL
        middle = low + <Py_ssize_t>((draw >> 32) * <uint64_t>(high - low) >> 32)
        pivot, keys[middle] = keys[middle], keys[high]
        middle = low
        for j in range(low, high):
            key = keys[j]
            keys[j] = keys[middle]
            keys[middle] = key
            middle += key > pivot
        keys[high] = keys[middle]
        keys[middle] = pivot
        if middle < wanted:
            low = middle + 1
        else:
            high = middle - 1
