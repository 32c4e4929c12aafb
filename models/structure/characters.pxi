# Character references, as HTML5 reads them, and the classes of characters that folding needs.
# Input is valid UTF-8 and ends in its only NUL, so a loop that stops at NUL stays within it.

from html.entities import html5

from .folding import INVISIBLE, SPACES

cdef enum:
    WORD, MARKUP_SPACE, OTHER_SPACE, NO_WIDTH  # a markup space does not start the body; any other character does

cdef byte CLASSES[0x10000]
cdef byte PLAIN[256]  # ASCII that is copied to a leaf as it is
cdef byte LOWER[256]
cdef byte DIGITS[256]  # the value of a digit or letter; 255 for the rest
cdef unsigned int WINDOWS[32]  # &#128; to &#159; mean what those bytes mean in Windows-1252
cdef dict NAMED = {name.encode(): tuple(map(ord, text)) for name, text in html5.items()}


cdef int fill_tables() except -1:
    for character in INVISIBLE:
        CLASSES[ord(character)] = NO_WIDTH
    for character in SPACES:
        CLASSES[ord(character)] = MARKUP_SPACE if character in " \t\n\f\r" else OTHER_SPACE
    cdef int code
    for code in range(256):
        raw = bytes([code])
        PLAIN[code] = 32 < code < 127 and raw not in b"<&"
        LOWER[code] = raw.lower()[0]
        DIGITS[code] = int(raw, 36) if raw.isalnum() else 255
    for code in range(32):
        WINDOWS[code] = ord(bytes([128 + code]).decode("cp1252", "ignore") or chr(128 + code))
    return 0


fill_tables()


cdef inline bint is_space(byte character) noexcept:
    return character <= 32 and CLASSES[character] == MARKUP_SPACE


cdef inline bint is_letter(byte character) noexcept:
    return 10 <= DIGITS[character] < 36


cdef inline bint begins(const byte *at, const char *lower) noexcept:
    """Whether the input goes on with these ASCII characters, in either case."""
    while lower[0]:
        if LOWER[at[0]] != <byte> lower[0]:
            return False
        at += 1
        lower += 1
    return True


cdef inline int read_utf8(const byte *at, unsigned int *code) noexcept:
    """Read one character, and return its length. A cut sequence never carries the reader past the NUL."""
    cdef int length = 1
    code[0] = at[0]
    if at[0] >= 0xC0:
        code[0] &= 0x1F if at[0] < 0xE0 else 0x0F if at[0] < 0xF0 else 0x07
        while length < 4 and at[length] & 0xC0 == 0x80:
            code[0] = code[0] << 6 | at[length] & 0x3F
            length += 1
    return length


cdef inline void put_utf8(Buffer out, unsigned int code) noexcept:
    if code < 0x80:
        out.put(code)
        return
    if code < 0x800:
        out.put(0xC0 | code >> 6)
    else:
        if code < 0x10000:
            out.put(0xE0 | code >> 12)
        else:
            out.put(0xF0 | code >> 18)
            out.put(0x80 | code >> 12 & 0x3F)
        out.put(0x80 | code >> 6 & 0x3F)
    out.put(0x80 | code & 0x3F)


cdef Py_ssize_t read_reference(const byte *at, bint in_attribute, unsigned int *codes) except -1:
    """Read what follows an `&` into one or two codes, and return its length. A bare `&` stands for itself."""
    codes[0], codes[1] = c'&', 0
    if at[1] == c'#':
        return read_number(at, codes)
    cdef Py_ssize_t length = 0
    while length < 32 and DIGITS[at[length + 1]] < 36:
        length += 1
    cdef byte after = at[length + 1]
    if after == c';':
        if length == 3 and memcmp(at + 1, b"amp", 3) == 0:
            return 5
        if length == 4 and memcmp(at + 1, b"nbsp", 4) == 0:
            codes[0] = 0xA0
            return 6
        if look_up(at + 1, length + 1, codes):
            return length + 2
    # Old names, all of two to six characters, need no semicolon: unless they read as a URL's parameter.
    if in_attribute:
        return length + 1 if 2 <= length <= 6 and after != c'=' and look_up(at + 1, length, codes) else 1
    for length in range(min(length, 6), 1, -1):
        if look_up(at + 1, length, codes):
            return length + 1
    return 1


cdef bint look_up(const byte *name, Py_ssize_t length, unsigned int *codes) except -1:
    cdef tuple found = NAMED.get(PyBytes_FromStringAndSize(<const char *> name, length))
    if found is None:
        return False
    codes[0] = found[0]
    codes[1] = found[1] if len(found) > 1 else 0
    return True


cdef Py_ssize_t read_number(const byte *at, unsigned int *codes) noexcept:
    cdef unsigned int code = 0, base = 16 if LOWER[at[2]] == c'x' else 10
    cdef Py_ssize_t length = 3 if base == 16 else 2
    if DIGITS[at[length]] >= base:
        return 1
    while DIGITS[at[length]] < base:
        code = min(code * base + DIGITS[at[length]], 0x110000)
        length += 1
    if code == 0 or code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        code = 0xFFFD
    codes[0] = WINDOWS[code - 128] if 128 <= code < 160 else code
    return length + (at[length] == c';')
