# A growing run of bytes. `reserve` first: `put` and `write` check nothing.

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_DecodeUTF8
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.string cimport memchr, memcmp, memcpy, memset

ctypedef unsigned char byte


@cython.final
cdef class Buffer:
    cdef byte *data
    cdef Py_ssize_t size, room

    def __cinit__(self):
        self.grow(256)

    def __dealloc__(self):
        PyMem_Free(self.data)

    cdef int grow(self, Py_ssize_t room) except -1:
        cdef byte *data = <byte *> PyMem_Realloc(self.data, room)
        if data == NULL:
            raise MemoryError
        self.data, self.room = data, room
        return 0

    cdef inline int reserve(self, Py_ssize_t more) except -1:
        return self.grow(2 * self.size + more) if self.size + more > self.room else 0

    cdef inline void put(self, byte value) noexcept:
        self.data[self.size] = value
        self.size += 1

    cdef inline void write(self, const void *start, Py_ssize_t length) noexcept:
        memcpy(self.data + self.size, start, length)
        self.size += length

    cdef inline str as_text(self):
        return PyUnicode_DecodeUTF8(<char *> self.data, self.size, NULL)

    cdef inline bytes as_bytes(self):
        return PyBytes_FromStringAndSize(<char *> self.data, self.size)
