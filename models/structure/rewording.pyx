# cython: boundscheck=False, wraparound=False
"""The compiled version of `leaf_cache.plain_reworded`."""

from cpython.list cimport PyList_GET_ITEM


def reworded(list leaves not None, list before not None):
    """The places at which two lists of one length differ in more than the values of their digits."""
    cdef Py_ssize_t at
    return [
        at
        for at in range(min(len(leaves), len(before)))
        if PyList_GET_ITEM(leaves, at) != PyList_GET_ITEM(before, at) and not alike(leaves[at], before[at])
    ]


cdef bint alike(str first, str second) except -1:
    cdef Py_ssize_t at
    cdef Py_UCS4 one, other
    if len(first) != len(second):
        return False
    if first == second:
        return True
    for at in range(len(first)):
        one, other = first[at], second[at]
        if one != other and not ("0" <= one <= "9" and "0" <= other <= "9"):
            return False
    return True
