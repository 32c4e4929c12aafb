# cython: boundscheck=False, wraparound=False
"""The loop over every character of `tokens.py`, which has its plain twins."""

from cpython.unicode cimport PyUnicode_Substring

cdef enum:
    SPACE, ALONE, LETTER, DIGIT  # the last two join their like

cdef unsigned char LATIN[256]


cdef inline int look_up(Py_UCS4 character) noexcept:
    if 0x0E00 <= character <= 0x0E7F or 0x3040 <= character <= 0x30FF or 0x3400 <= character <= 0x9FFF:
        return ALONE
    return LETTER if character.isalpha() else DIGIT if character.isalnum() else SPACE if character.isspace() else ALONE


cdef int _code
for _code in range(256):
    LATIN[_code] = look_up(_code)


cdef inline int kind_of(Py_UCS4 character) noexcept:
    return LATIN[character] if character < 256 else look_up(character)


def tokens_of(str text not None, /):
    return cut(text, False)


def words_of(str text not None, /):
    return cut(text, True)


cdef list cut(str text, bint only_letters):
    cdef list tokens = []
    cdef Py_ssize_t start, at = 0, end = len(text)
    cdef Py_UCS4 first
    cdef int kind
    cdef bint letters
    while at < end:
        start, first = at, text[at]
        at += 1
        kind = kind_of(first)
        if kind == SPACE:
            continue
        letters = kind == LETTER or kind == ALONE and first.isalpha()
        while kind != ALONE and at < end and (kind := kind_of(text[at])) >= LETTER:
            letters = letters and kind == LETTER
            at += 1
        if letters or not only_letters:
            tokens.append(PyUnicode_Substring(text, start, at))
    return tokens
