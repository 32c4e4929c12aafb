# cython: boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""What lxml made of a skeleton: the compiled twin of the walk in `tree.py`.

It reads the tree as lxml writes it out in XML, which is several times quicker than visiting its elements, and ties
us to no version of lxml's C interface. That text is well formed, and holds only what `scanner.pyx` spells.
"""

cimport cython

from ...schemas import shape
from . import emphasis, limits

include "buffer.pxi"

cdef enum:
    SKIP, START, GLUE, SPACE  # what becomes of a piece: nothing, a new leaf, or the rest of the leaf before

cdef struct Name:
    const byte *start
    int length, count, siblings
    byte gap, effect, silent

cdef struct Element:
    int name, parent, last_child, previous
    int index  # among siblings of its name; 0 where it has none
    int marked  # the number of the nearest element with microdata, this one included, or -1
    byte marks, silent

cdef byte GLUED = shape.GLUED, CLEARABLE = emphasis.CLEARABLE, SETTABLE = emphasis.SETTABLE


def assemble(list pieces not None, bytes steps not None):
    """The leaves that the pieces of one mail make."""
    cdef list leaves = [], joined = None
    cdef Py_ssize_t at
    cdef char step
    for at in range(min(len(pieces), len(steps))):
        step = steps[at]
        if step == START:
            if joined is not None:
                leaves[len(leaves) - 1], joined = "".join(joined), None
            leaves.append(pieces[at])
        elif step != SKIP and leaves:
            if joined is None:
                joined = [leaves[len(leaves) - 1]]
            joined += (" " if step == SPACE else "", pieces[at])
    if joined is not None:
        leaves[len(leaves) - 1] = "".join(joined)
    return leaves


@cython.final
cdef class Outline:
    """The leaves of one tree. Raises BadInput past a limit."""

    cdef readonly list xpaths, paths
    cdef readonly list places  # of the elements with microdata, as `microdata.Place`
    cdef readonly bytes breaks, marks, steps
    cdef readonly dict tags
    cdef readonly Py_ssize_t single_pictures

    cdef Buffer names, elements, owners, gaps, emphases, moves  # of Name, Element, int, and three of bytes
    cdef dict numbers
    cdef int inside
    cdef byte gap
    cdef bint spaced

    def __cinit__(self, bytes xml not None):
        self.names, self.elements, self.owners = Buffer(), Buffer(), Buffer()
        self.gaps, self.emphases, self.moves = Buffer(), Buffer(), Buffer()
        self.numbers, self.places, self.spaced = {}, [], True
        self.elements.reserve(sizeof(Element))
        memset(self.elements.data, 0, sizeof(Element))  # number 0 is the document
        self.elements.size = sizeof(Element)
        self.element(0).marked = -1
        cdef const byte *at = xml
        while at[0]:
            if at[0] != c'<':
                at = self.text(at)
            elif at[1] == c'/':
                at += self.name(self.element(self.inside).name).length + 3
                self.close()
            else:
                at = self.open(at + 1)
        self.breaks, self.marks, self.steps = self.gaps.as_bytes(), self.emphases.as_bytes(), self.moves.as_bytes()
        self.tags = {tag: self.name(number).count for tag, number in self.numbers.items()}
        self.write_paths()

    cdef inline Name *name(self, int number) noexcept:
        return <Name *> self.names.data + number

    cdef inline Element *element(self, int number) noexcept:
        return <Element *> self.elements.data + number

    cdef int number_of(self, const byte *start, int length) except -1:
        tag = PyUnicode_DecodeUTF8(<const char *> start, length, NULL)
        number = self.numbers.get(tag)
        cdef Name name
        if number is None:
            number = self.numbers[tag] = len(self.numbers)
            name.start, name.length, name.count, name.siblings = start, length, 0, 0
            name.gap, name.effect = emphasis.TAG_BREAKS.get(tag, 0), emphasis.TAG_EFFECTS.get(tag, 0)
            name.silent = tag in emphasis.SILENT
            self.names.reserve(sizeof(Name))
            self.names.write(&name, sizeof(Name))
        return number

    cdef const byte *open(self, const byte *start) except NULL:
        cdef const byte *at = start
        cdef Element new
        cdef int effect = 0, touched
        while at[0] not in b" />":
            at += 1
        new.name = self.number_of(start, at - start)
        if at[0] == c' ' and at[1] == c'i':  # ` i=""`
            self.single_pictures += 1
            at += 5
        new.marked = self.element(self.inside).marked
        if at[0] == c' ' and at[1] == c'm':
            self.places.append([new.marked, self.gaps.size, 0])
            new.marked = len(self.places) - 1
            at += 5
        if at[0] == c' ':  # ` e="bc"`, a letter for each half of the byte
            effect = (at[4] - c'a') << 4 | at[5] - c'a'
            at += 7
        cdef Name *name = self.name(new.name)
        cdef Element *parent = self.element(self.inside)
        name.count += 1
        self.gap = max(self.gap, name.gap)
        touched = (effect | effect >> 3) & CLEARABLE
        effect |= name.effect & ~(touched | touched << 3)
        new.marks = parent.marks & ~(effect >> 3 & CLEARABLE) | effect & SETTABLE
        new.silent = parent.silent | name.silent
        new.parent, new.previous, new.last_child, new.index = self.inside, parent.last_child, 0, 0
        self.inside = parent.last_child = self.elements.size // sizeof(Element)
        self.elements.reserve(sizeof(Element))
        self.elements.write(&new, sizeof(Element))
        if at[0] == c'/':
            self.close()
            at += 1
        return at + 1

    cdef int close(self) except -1:
        """Leave an element, and number its children: count each name, then count back down."""
        cdef Element *closed = self.element(self.inside)
        cdef Element *child
        cdef Name *name
        cdef int number = closed.last_child
        while number:
            child = self.element(number)
            name = self.name(child.name)
            name.siblings += 1
            child.index = name.siblings  # for now, counted from the end
            number = child.previous
        number = closed.last_child
        while number:
            child = self.element(number)
            name = self.name(child.name)
            child.index = 0 if child.index == name.siblings == 1 else name.siblings
            name.siblings -= 1
            number = child.previous
        self.gap = max(self.gap, self.name(closed.name).gap)
        self.inside = closed.parent
        if closed.marked != self.element(closed.parent).marked:
            self.places[closed.marked][2] = self.gaps.size
        return 0

    cdef const byte *text(self, const byte *at) except NULL:
        cdef Element *owner = self.element(self.inside)
        cdef bint begun = False
        while at[0] and at[0] != c'<':
            if at[0] == c'x':
                self.moves.reserve(1)
                self.moves.put(SKIP if owner.silent else START if not begun else SPACE if self.spaced else GLUE)
                if not owner.silent:
                    if not begun:
                        self.leaf(owner.marks if self.spaced or self.gap else owner.marks | GLUED)
                    begun, self.spaced = True, False
            elif at[0] != c'-' and not owner.silent:
                self.spaced = True
            at += 1
        return at

    cdef int leaf(self, byte marks) except -1:
        self.owners.reserve(sizeof(int))
        self.owners.write(&self.inside, sizeof(int))
        self.gaps.reserve(1)
        self.gaps.put(self.gap)
        self.emphases.reserve(1)
        self.emphases.put(marks)
        self.gap = 0
        return 0

    cdef int write_paths(self) except -1:
        cdef Buffer scratch = Buffer()
        cdef Py_ssize_t leaf, size = 0, limit = limits.MAX_PATH_BYTES
        cdef int owner, before = -1
        cdef dict paths = {}
        cdef str xpath = ""
        limits.check_leaves(self.gaps.size)
        self.xpaths = []
        for leaf in range(self.gaps.size):
            owner = (<int *> self.owners.data)[leaf]
            if owner != before:
                xpath, before = self.path(scratch, owner, True), owner
                paths[self.path(scratch, owner, False)] = None
            self.xpaths.append(xpath)
            size += len(xpath)
            if size > limit:
                limits.check_leaves(leaf, size)
        self.paths = list(paths)
        return 0

    cdef str path(self, Buffer scratch, int owner, bint indexed):
        """Written backwards, from the element up."""
        cdef Py_ssize_t room = 0
        cdef int index, number = owner
        cdef Name *name
        while number:
            room += self.name(self.element(number).name).length + 13  # a slash, two brackets and ten digits
            number = self.element(number).parent
        scratch.reserve(room)
        cdef byte *at = scratch.data + room
        while owner:
            index, name = self.element(owner).index, self.name(self.element(owner).name)
            if indexed and index:
                at -= 1
                at[0] = c']'
                while index:
                    at -= 1
                    at[0] = c'0' + index % 10
                    index //= 10
                at -= 1
                at[0] = c'['
            at -= name.length + 1
            at[0] = c'/'
            memcpy(at + 1, name.start, name.length)
            owner = self.element(owner).parent
        return PyUnicode_DecodeUTF8(<char *> at, scratch.data + room - at, NULL)
