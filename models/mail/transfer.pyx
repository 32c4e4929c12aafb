# cython: boundscheck=False, wraparound=False
"""The loops over every byte of a part. Their plain twins are in `encodings.py`, `charsets.py` and `headers.py`."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.unicode cimport PyUnicode_DecodeLatin1

ctypedef unsigned char byte

cdef extern from "../structure/bytescan.h":
    const byte *find_byte(const byte *at, const byte *end, byte wanted)
    const byte *skip_ascii(const byte *at, const byte *end)
    const byte *find_bytes(const byte *at, const byte *end, const byte *needle, Py_ssize_t size)
    size_t copy_until(byte *out, const byte *start, const byte *end, byte wanted)

cdef byte HEX[256]
cdef byte SEXTETS[256]
for _code in range(256):
    HEX[_code] = b"0123456789abcdef".find(bytes([_code]).lower()) & 255
    SEXTETS[_code] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/".find(_code) & 255


def quoted_printable(bytes data not None, Py_ssize_t start, Py_ssize_t stop):
    """Decode `data[start:stop]`. An `=` that begins no escape stands for itself."""
    cdef byte *first = allocate(data, start, stop)
    cdef byte *out = first
    cdef const byte *at = <const byte *> data + start
    cdef const byte *end = <const byte *> data + stop
    cdef const byte *mark
    while at < end:
        mark = at + copy_until(out, at, end, c'=')
        out += mark - at
        if mark == end:
            break
        at = mark + 1
        if end - at >= 2 and HEX[at[0]] | HEX[at[1]] < 16:
            out[0] = HEX[at[0]] << 4 | HEX[at[1]]
            out += 1
            at += 2
            continue
        while at < end and at[0] in b" \t\r":
            at += 1
        if at < end and at[0] != c'\n':
            out[0] = c'='
            out += 1
            at = mark
        at += 1
    return finish(first, out)


def clean_base64(bytes data not None, Py_ssize_t start, Py_ssize_t stop):
    """Decode `data[start:stop]`, or return None unless it is whole groups of four, parted only by line ends."""
    cdef byte *first = allocate(data, start, stop)
    cdef byte *out = first
    cdef const byte *at = <const byte *> data + start
    cdef const byte *end = <const byte *> data + stop
    cdef unsigned int a, b, c, d
    while end > at and (end - 1)[0] in b"\r\n":
        end -= 1
    while end - at >= 4:
        a, b, c, d = SEXTETS[at[0]], SEXTETS[at[1]], SEXTETS[at[2]], SEXTETS[at[3]]
        if a | b | c | d < 64:
            out[0], out[1], out[2] = a << 2 | b >> 4, b << 4 | c >> 2, c << 6 | d
            out += 3
            at += 4
        elif at[0] in b"\r\n":
            at += 1
        else:
            if end - at == 4 and a | b < 64 and at[3] == c'=' and (c < 64 or at[2] == c'='):
                out[0], out[1] = a << 2 | b >> 4, b << 4 | c >> 2
                out += 2 if c < 64 else 1
                at = end
            break
    decoded = finish(first, out)
    return decoded if at == end else None


cdef byte *allocate(bytes data, Py_ssize_t start, Py_ssize_t stop) except NULL:
    if not 0 <= start <= stop <= len(data):
        raise IndexError
    cdef byte *room = <byte *> PyMem_Malloc(stop - start + 1)
    if room == NULL:
        raise MemoryError
    return room


cdef bytes finish(byte *first, byte *out):
    try:
        return PyBytes_FromStringAndSize(<char *> first, out - first)
    finally:
        PyMem_Free(first)


def find(bytes data not None, bytes needle not None, Py_ssize_t start, Py_ssize_t stop, /):
    """As `bytes.find`, and five times quicker for a boundary. Python's own is linear for long needles too."""
    if not (0 <= start <= stop <= len(data) and 0 < len(needle) <= 100):
        return data.find(needle, start, stop)
    cdef const byte *first = data
    cdef const byte *found = find_bytes(first + start, first + stop, needle, len(needle))
    return -1 if found == first + stop else found - first


def is_utf8(bytes data not None):
    """Whether `data.decode()` would succeed, without building the string."""
    cdef const byte *at = data
    cdef const byte *end = at + len(data)
    cdef int more, index
    while True:
        at = skip_ascii(at, end)
        if at == end:
            return True
        while at[0] >= 0x80:  # bytes end in a NUL
            more = 1 if at[0] < 0xE0 else 2 if at[0] < 0xF0 else 3
            if not 0xC2 <= at[0] <= 0xF4 or end - at <= more:
                return False
            # Overlong forms, surrogates, and what lies past U+10FFFF.
            if at[0] == 0xE0 and at[1] < 0xA0 or at[0] == 0xF0 and at[1] < 0x90:
                return False
            if at[0] == 0xED and at[1] > 0x9F or at[0] == 0xF4 and at[1] > 0x8F:
                return False
            for index in range(1, more + 1):
                if at[index] & 0xC0 != 0x80:
                    return False
            at += more + 1


def split_head(bytes data not None, Py_ssize_t start, Py_ssize_t stop):
    """As `headers.plain_split_head`."""
    if not 0 <= start <= stop <= len(data):
        raise IndexError
    cdef const byte *at = <const byte *> data + start
    cdef const byte *end = <const byte *> data + stop
    cdef const byte *value
    cdef byte lower[100]
    cdef Py_ssize_t length
    cdef dict first = {}
    cdef list repeats = []
    while True:
        length = 0
        while at + length < end and length < 100 and 32 < at[length] < 127 and at[length] != c':':
            lower[length] = at[length] | 32 if c'A' <= at[length] <= c'Z' else at[length]
            length += 1
        value = past_blanks(at + length, end)
        if length == 0 or value == end or value[0] != c':':
            return at - <const byte *> data, first, repeats
        value = past_blanks(value + 1, end)
        at = find_byte(value, end, c'\n')
        while end - at > 1 and at[1] in b" \t":
            at = find_byte(at + 1, end, c'\n')
        name = PyUnicode_DecodeLatin1(<char *> lower, length, NULL)
        raw = PyUnicode_DecodeLatin1(<const char *> value, at - value, NULL)
        if name in first:
            repeats.append((name, raw))
        else:
            first[name] = raw
        at += at < end


cdef inline const byte *past_blanks(const byte *at, const byte *end) noexcept:
    while at < end and at[0] in b" \t":
        at += 1
    return at
