# Scan checkpoints: where a scan stood at each tag, so that the scan of a similar mail can copy stretches of it.
# What a scan finds between two tags depends on those bytes and the next few alone. So where the bytes are equal, the
# findings are too, however the two mails were lined up: a poor guess at that costs time and nothing else.

cdef extern from "bytescan.h":
    size_t common_start(const byte *first, const byte *second, size_t length)

cdef enum:
    READ, SKELETON, PIECES, IMAGES, LINKS, SCRIPTS, MARKED, SINGLES, TALLIES
    LOOKAHEAD = 16  # bytes of a tag that decide where the text before it ends; `</noframes>` needs 11

cdef struct Step:  # how much had been read, and how much of each kind found, before one tag
    unsigned int so_far[<int> TALLIES]


@cython.final
cdef class Checkpoints:
    cdef bytes html
    cdef Buffer steps
    cdef Py_ssize_t count

    def __cinit__(self, bytes html):
        self.html, self.steps = html, Buffer()

    cdef inline Step *step(self, Py_ssize_t number) noexcept:
        return <Step *> self.steps.data + number

    cdef inline Step *add(self, Py_ssize_t more) except NULL:
        """The first of `more` new steps. Earlier pointers to steps are void."""
        self.steps.reserve(more * sizeof(Step))
        self.steps.size += more * sizeof(Step)
        self.count += more
        return self.step(self.count - more)

    cdef int carry_on(self, Checkpoints other, Py_ssize_t first, Py_ssize_t last) except -1:
        """Our latest step is the other's `first`. Add its next ones, up to `last`."""
        cdef Step *ours = self.add(last - first)
        cdef Step *theirs = other.step(first)
        cdef Step shift
        cdef Py_ssize_t number, tally
        for tally in range(TALLIES):
            shift.so_far[tally] = (ours - 1).so_far[tally] - theirs.so_far[tally]
        for number in range(last - first):
            for tally in range(TALLIES):
                ours[number].so_far[tally] = theirs[number + 1].so_far[tally] + shift.so_far[tally]
        return 0

    cdef inline Py_ssize_t last_within(self, Py_ssize_t low, Py_ssize_t read) noexcept:
        """The last step that had read no more than this, or `low` if no later one did."""
        cdef Py_ssize_t reach = 1
        while low + reach < self.count and self.step(low + reach).so_far[<int> READ] <= read:
            low += reach
            reach *= 2
        while reach := reach // 2:
            if low + reach < self.count and self.step(low + reach).so_far[<int> READ] <= read:
                low += reach
        return low

    cdef inline Py_ssize_t alike_until(self, Py_ssize_t first, const byte *at, const byte *end) noexcept:
        """The last step up to which other bytes are those that follow step `first`."""
        if first >= self.count:
            return first
        cdef Py_ssize_t read = self.step(first).so_far[<int> READ]
        read += common_start(<const byte *> self.html + read, at, min(len(self.html) - read, end - at))
        return self.last_within(first, read - LOOKAHEAD)


cdef inline int note_step(Scan scan, const byte *at) except -1:
    scan.checkpoints.add(1).so_far = [
        at - <const byte *> scan.checkpoints.html, scan.draft.size, len(scan.pieces), len(scan.images),
        len(scan.links), len(scan.json_ld), len(scan.marked), scan.single_pictures,
    ]
    return 0


cdef const byte *skip_alike(Scan scan, const byte *at, Scan like) except NULL:
    """Take over what `like` found in the same bytes, and return the first tag that must be scanned.

    Tags are lined up by their number or, as after a longer list, by their distance from the end.
    """
    cdef Checkpoints known = like.checkpoints
    cdef Py_ssize_t first = scan.guess, last = known.alike_until(first, at, scan.end)
    if last == first:
        scan.guess += 1
        first = scan.guess_from_end = known.last_within(scan.guess_from_end, len(known.html) - (scan.end - at))
        last = known.alike_until(first, at, scan.end)
        if last == first:
            return at
    cdef unsigned int *start = known.step(first).so_far
    cdef unsigned int *stop = known.step(last).so_far
    scan.draft.reserve(stop[<int> SKELETON] - start[<int> SKELETON])
    scan.draft.write(<const byte *> like.skeleton + start[<int> SKELETON], stop[<int> SKELETON] - start[<int> SKELETON])
    take_over(scan.pieces, like.pieces, start, stop, PIECES)
    take_over(scan.images, like.images, start, stop, IMAGES)
    take_over(scan.links, like.links, start, stop, LINKS)
    take_over(scan.json_ld, like.json_ld, start, stop, SCRIPTS)
    take_over(scan.marked, like.marked, start, stop, MARKED)
    scan.single_pictures += stop[<int> SINGLES] - start[<int> SINGLES]
    scan.compared += stop[<int> READ] - start[<int> READ]
    scan.checkpoints.carry_on(known, first, last)
    scan.guess = last + 1
    return at + (stop[<int> READ] - start[<int> READ])


cdef inline int take_over(list ours, list theirs, unsigned int *start, unsigned int *stop, int tally) except -1:
    cdef Py_ssize_t number
    for number in range(start[tally], stop[tally]):
        ours.append(theirs[number])
    return 0
