# A score and its column as one integer. Keys order as scores do, and ties go to the lower column.

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef inline uint64_t key_of(float score, int column) noexcept nogil:
    cdef int32_t bits
    memcpy(&bits, &score, 4)
    # Floats order as their bits do, once the sign is flipped and negative ones are inverted.
    cdef uint32_t ordered = <uint32_t>bits ^ (<uint32_t>(bits >> 31) | 0x80000000U)
    return <uint64_t>ordered << 32 | <uint32_t>~column


cdef inline int column_of(uint64_t key) noexcept nogil:
    return ~<int><uint32_t>key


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
