# What Python made of a run of bytes, found again without building an object.
# Styles and pictures repeat from mail to mail, so their rules are written once, in Python, and paid for once.
# Entries lie in the order in which they were first seen, which is the order in which a template asks for them.

cdef enum:
    SLOTS = 1 << 16
    PROBES = 8  # keys that were made to collide are simply not kept
    MEMO_BYTES = 2 << 20  # when that is full, it starts afresh
    LONGEST_KEY = 2048

cdef struct Entry:  # followed by its key
    int length
    int effect
    int picture  # its place in `pictures`, or -1


@cython.final
cdef class Memo:
    cdef Buffer entries
    cdef list pictures
    cdef unsigned int slots[SLOTS]  # where an entry lies, or 0

    def __cinit__(self):
        self.clear()

    cdef int clear(self) except -1:
        self.entries, self.pictures = Buffer(), []
        self.entries.size = sizeof(Entry)
        memset(self.slots, 0, sizeof(self.slots))
        return 0

    cdef inline unsigned int first_slot(self, const byte *key, Py_ssize_t length) noexcept:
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
        return (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15ULL >> 48

    cdef inline unsigned int *slot(self, const byte *key, Py_ssize_t length) noexcept:
        """The key's slot, or a free one, or NULL."""
        if length > LONGEST_KEY:
            return NULL
        cdef int probe
        cdef unsigned int first = self.first_slot(key, length)
        cdef unsigned int *slot
        cdef Entry *entry
        for probe in range(PROBES):
            slot = self.slots + (first + probe) % SLOTS
            entry = <Entry *> (self.entries.data + slot[0])
            if slot[0] == 0 or entry.length == length and memcmp(entry + 1, key, length) == 0:
                return slot
        return NULL

    cdef inline Entry *get(self, const byte *key, Py_ssize_t length) noexcept:
        """Good until the next `put`."""
        cdef unsigned int *slot = self.slot(key, length)
        return <Entry *> (self.entries.data + slot[0]) if slot != NULL and slot[0] else NULL

    cdef inline object picture(self, Entry *entry):
        return None if entry.picture < 0 else self.pictures[entry.picture]

    cdef int put(self, const byte *key, Py_ssize_t length, int effect, object picture) except -1:
        cdef unsigned int *slot = self.slot(key, length)
        if slot == NULL:
            return 0
        cdef Entry entry
        entry.length, entry.effect, entry.picture = length, effect, -1 if picture is None else len(self.pictures)
        if picture is not None:
            self.pictures.append(picture)
        self.entries.reserve(sizeof(Entry) + length + 3)
        slot[0] = self.entries.size
        self.entries.write(&entry, sizeof(Entry))
        self.entries.write(key, length)
        self.entries.size = (self.entries.size + 3) & ~3
        return self.clear() if self.entries.size > MEMO_BYTES else 0
