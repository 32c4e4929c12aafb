# cython: boundscheck=False, wraparound=False, auto_pickle=False
"""The compiled twin of `phrases.plain_find_phrases`."""

from cpython.unicode cimport PyUnicode_Substring

from . import vocabulary as words

cdef unsigned long long ANY_KIND = words.ANY_KIND
cdef object Hit = words.Hit, vocabulary = words.vocabulary
cdef dict first = None


def find_phrases(str line not None):
    global first
    if first is None:
        first = vocabulary().first
    cdef list hits = []
    cdef unsigned long long cues = 0, kind, own
    cdef Py_ssize_t start, end, following, label_end, place = 0, labelled = 0, told = 0, length = len(line)
    while (start := word_start(line, place)) < length:
        end = place = word_end(line, start)
        if start and line[start - 1] == u"0" and line[start] < u"\u3005":  # letters within a code
            continue
        phrase = first.get(PyUnicode_Substring(line, start, end))
        label, label_end, kind = None, 0, 0
        while phrase is not None:
            if phrase.role is not None:
                label, label_end = phrase, end
            own = phrase.cues
            cues |= own & ~ANY_KIND
            if own & ANY_KIND and end > told:
                kind, told = own & ANY_KIND, end
            following = word_start(line, end)
            if following == length or not is_joint(line, end, following):
                break
            end = word_end(line, following)
            phrase = (<dict?> phrase.longer).get(PyUnicode_Substring(line, following, end))
        cues |= kind
        if label is not None and start >= labelled:
            hits.append(Hit(label.role, label.number, start, label_end))
            labelled = label_end
    return hits, cues


cdef inline bint is_letter(Py_UCS4 letter) noexcept:
    if letter < 128:
        return u"a" <= letter <= u"z" or u"A" <= letter <= u"Z"
    return letter.isalnum() and not letter.isdecimal()


cdef inline bint is_unspaced(Py_UCS4 letter) noexcept:
    """As `normalise.UNSPACED`."""
    cdef unsigned int code = letter
    return code >= 0x3005 and (
        code == 0x3005 or 0x3041 <= code <= 0x3096 or 0x30A1 <= code <= 0x30FA or code == 0x30FC
        or 0x3400 <= code <= 0x4DBF or 0x4E00 <= code <= 0x9FFF or 0xAC00 <= code <= 0xD7A3
    )


cdef inline Py_ssize_t word_start(str line, Py_ssize_t at) except -1:
    while at < len(line) and not (is_letter(line[at]) or line[at] in u"#&"):
        at += 1
    return at


cdef inline Py_ssize_t word_end(str line, Py_ssize_t at) except -1:
    if line[at] in u"#&" or is_unspaced(line[at]):
        return at + 1
    while at < len(line) and is_letter(line[at]) and not is_unspaced(line[at]):
        at += 1
    return at


cdef inline bint is_joint(str line, Py_ssize_t start, Py_ssize_t end) except -1:
    cdef Py_ssize_t at
    if end - start > 3:
        return False
    for at in range(start, end):
        if line[at] not in u"-./'°()_ ":
            return False
    return True
