# What Python made of a run of bytes, found again without building an object.
# Styles and pictures repeat from mail to mail, so their rules are written once, in Python, and paid for once.

cdef enum:
    SETS = 4096  # of two entries each: at most 8 MB of keys
    LONGEST_KEY = 1024


@cython.final
cdef class Memo:
    cdef list keys, values

    def __cinit__(self):
        self.keys = [b""] * (2 * SETS)
        self.values = [None] * (2 * SETS)

    cdef inline Py_ssize_t slot(self, const byte *key, Py_ssize_t length) noexcept:
        cdef unsigned long long word, mixed = length
        cdef Py_ssize_t at
        for at in range(length >> 3):
            memcpy(&word, key + 8 * at, 8)
            mixed = (mixed << 7 | mixed >> 57) + word
        if length >= 8:
            memcpy(&word, key + length - 8, 8)
            mixed += word << 3
        elif length:
            mixed += key[0] << 8 | key[length - 1] << 16
        mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15ULL
        return 2 * ((mixed >> 40) % SETS)

    cdef object get(self, const byte *key, Py_ssize_t length):
        """The value that was put, or None."""
        if length > LONGEST_KEY:
            return None
        cdef Py_ssize_t slot = self.slot(key, length), way
        cdef bytes held
        for way in range(slot, slot + 2):
            held = <bytes> self.keys[way]
            if len(held) == length and memcmp(<char *> held, key, length) == 0:
                return self.values[way]
        return None

    cdef int put(self, const byte *key, Py_ssize_t length, object value) except -1:
        if length > LONGEST_KEY:
            return 0
        cdef Py_ssize_t slot = self.slot(key, length)
        self.keys[slot + 1], self.values[slot + 1] = self.keys[slot], self.values[slot]
        self.keys[slot], self.values[slot] = PyBytes_FromStringAndSize(<const char *> key, length), value
        return 0
