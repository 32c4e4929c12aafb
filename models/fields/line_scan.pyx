# cython: boundscheck=False, auto_pickle=False
"""The compiled twins of the loops in `lines.py`.

A *trace* holds the subject and the leaves of an earlier mail in one block, each as its size and its characters, so
that a comparison reads memory in order. A line that differs from the trace in digits alone keeps its form, and is
joined only if someone asks for it.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_AsEncodedString, PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.string cimport memcmp, memcpy

from ...schemas import shape
from .leaf_joins import mend

cdef unsigned char GLUED = shape.GLUED, RAISED = shape.RAISED

cdef struct Size:
    unsigned int length, width  # in characters, and the bytes of each


def length_of(list leaves not None):
    cdef Py_ssize_t length = 0
    cdef str leaf
    for leaf in leaves:
        length += len(leaf)
    return length


def read_lines(list starts not None, bytes marks not None, str subject not None, list leaves not None, form_of,
               bytes trace not None, list forms not None):
    if len(marks) != len(leaves) or trace and len(forms) != len(starts):
        raise ValueError("the leaves do not fit their frame")
    cdef Lines lines = Lines.__new__(Lines)
    lines.starts, lines.marks, lines.subject, lines.leaves = starts, marks, subject, leaves
    cdef Py_ssize_t line, leaf, first, end = -1
    if not trace:
        return lines, [form_of(masked(lines.join(line))) for line in range(len(starts))], lines.trace()
    cdef const char *at = trace
    cdef const char *stop = at + len(trace)
    cdef list found = forms
    cdef bint alike
    for line in range(len(starts)):
        first, end, alike = end, lines.end(line), True
        for leaf in range(first, end):
            alike &= follows(lines.leaf(leaf), &at, stop)
        if not alike and (form := form_of(masked(lines.join(line)))) is not forms[line]:
            if found is forms:
                found = forms[:]
            found[line] = form
    return lines, found, trace if found is forms else lines.trace()


@cython.final
cdef class Lines:
    """Reads as a list of the lines. The subject counts as leaf -1."""

    cdef list starts, leaves
    cdef bytes marks
    cdef str subject

    def __len__(self):
        return len(self.starts)

    def __getitem__(self, Py_ssize_t line):
        if not 0 <= line < len(self.starts):
            raise IndexError(line)
        return self.join(line)

    def __eq__(self, other):
        return list(self) == other

    cdef inline str leaf(self, Py_ssize_t leaf):
        return <str?> self.leaves[leaf] if leaf >= 0 else self.subject

    cdef inline Py_ssize_t end(self, Py_ssize_t line) except -1:
        cdef Py_ssize_t end = self.starts[line + 1] if line + 1 < len(self.starts) else len(self.leaves)
        if not 0 <= end <= len(self.leaves):
            raise ValueError("the leaves do not fit their frame")
        return end

    cdef str join(self, Py_ssize_t line):
        if not line:
            return self.subject
        cdef Py_ssize_t at, first = self.end(line - 1), end = self.end(line)
        if end - first <= 1:
            return self.leaf(first) if first < end else ""
        cdef const unsigned char *marks = self.marks
        cdef bint seams = False
        for at in range(first + 1, end):
            seams |= marks[at] & GLUED and is_seam(self.leaf(at - 1), self.leaf(at))
            seams |= marks[at] & RAISED != 0
        cdef list pieces = [self.leaf(first)]
        for at in range(first + 1, end):
            if not marks[at] & GLUED:
                pieces.append(" ")
            elif seams:
                pieces.append("\0")
            if marks[at] & ~marks[at - 1] & RAISED:
                pieces.append("\x01")
            pieces.append(self.leaf(at))
        return mend("".join(pieces)) if seams else "".join(pieces)

    cdef bytes trace(self):
        cdef Py_ssize_t leaf, total = 0
        cdef Size size
        for leaf in range(-1, len(self.leaves)):
            text = self.leaf(leaf)
            total += sizeof(Size) + len(text) * PyUnicode_KIND(text)
        cdef bytes trace = PyBytes_FromStringAndSize(NULL, total)
        cdef char *at = PyBytes_AS_STRING(trace)
        for leaf in range(-1, len(self.leaves)):
            text = self.leaf(leaf)
            size.length, size.width = len(text), PyUnicode_KIND(text)
            memcpy(at, &size, sizeof(Size))
            memcpy(at + sizeof(Size), PyUnicode_DATA(text), size.length * size.width)
            at += sizeof(Size) + size.length * size.width
        return trace


cdef inline bint follows(str text, const char **trace, const char *stop) except -1:
    """Whether a text is the next one of a trace, but for its digits. Moves past that one."""
    cdef Size size
    cdef const char *theirs = trace[0] + sizeof(Size)
    if theirs > stop:
        raise ValueError("the trace is of another frame")
    memcpy(&size, trace[0], sizeof(Size))
    if <size_t> size.length * size.width > <size_t> (stop - theirs):
        raise ValueError("the trace is of another frame")
    trace[0] = theirs + size.length * size.width
    if len(text) != size.length or PyUnicode_KIND(text) != size.width:
        return False
    cdef const char *ours = <const char *> PyUnicode_DATA(text)
    if memcmp(ours, theirs, size.length * size.width) == 0:
        return True
    cdef size_t at
    for at in range(size.length * size.width):
        # A wide character may have a byte like that of a digit, and be none.
        if ours[at] != theirs[at] and not (
            is_digit(ours[at]) and is_digit(theirs[at])
            and is_digit(PyUnicode_READ(size.width, <void *> ours, at // size.width))
        ):
            return False
    return True


cdef inline bint is_digit(long code) noexcept:
    return c"0" <= code <= c"9"


cdef inline bint is_seam(str left, str right) except -1:
    """Whether `mend` might put something between two leaves that touch."""
    return len(left) > 0 and len(right) > 0 and left[len(left) - 1].isalnum() and right[0].isalnum()


cdef bytes masked(str text):
    cdef bytes encoded = PyUnicode_AsEncodedString(text, NULL, "replace")
    cdef Py_ssize_t at, length = len(encoded)
    cdef bytes key = PyBytes_FromStringAndSize(NULL, length)
    cdef const char *source = encoded
    cdef char *target = PyBytes_AS_STRING(key)
    for at in range(length):
        target[at] = c"0" if is_digit(source[at]) else source[at]
    return key
