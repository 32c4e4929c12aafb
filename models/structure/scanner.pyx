# cython: boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""One pass over HTML that builds no tree. It tokenises as libxml2 2.14 does, which follows HTML5.

It gives the folded *pieces* of text between tags, and the *skeleton*: a small HTML document of which lxml builds the
same tree as of the mail. The skeleton keeps every tag, with three attributes at most: `i` on an html, head or body
tag that names a picture, `m` on a tag with microdata, and `e`, the effect of the tag's own attributes on emphasis.
It spells text with four characters:

    x   one piece, from its first word to its last
    ' ' white space
    _   other spaces, such as no-break ones, which unlike white space start the body
    -   characters without width, which start the body too

Whatever the scanner is not sure of, it leaves to lxml.
"""

cimport cython

from . import emphasis, limits, references

include "buffer.pxi"
include "characters.pxi"
include "memo.pxi"
include "names.pxi"
include "checkpoints.pxi"

cdef extern from "bytescan.h":
    const byte *find_byte(const byte *at, const byte *end, byte wanted)
    const byte *skip_spaces(const byte *at, const byte *end)
    size_t copy_words(byte *out, const byte *start, const byte *end)

cdef struct Span:
    const byte *start
    Py_ssize_t length

cdef Py_ssize_t LONGEST_TAG = limits.LONGEST_TAG, LONGEST_URL = limits.LONGEST_URL
cdef Py_ssize_t MAX_ATTRIBUTES = limits.MAX_ATTRIBUTES
cdef int HIDES = emphasis.HIDDEN
cdef Py_ssize_t LONGEST = 1 << 30  # bytes of HTML; checkpoints count in 32 bits


@cython.final
cdef class Scanner:
    """Remembers the styles and pictures that it has seen, which changes no answer."""

    cdef Memo styles, images

    def __cinit__(self):
        self.styles, self.images = Memo(), Memo()

    def scan(self, bytes html not None, Scan like=None):
        """Scan valid UTF-8. None where lxml must read it. What it shares with the mail of `like` is only compared."""
        cdef Scan found = Scan.__new__(Scan)
        found.known_styles, found.known_images = self.styles, self.images
        return found if found.run(html, like) else None


@cython.final
cdef class Scan:
    """What one pass found. Each method that returns a position returns NULL to give up."""

    cdef readonly bytes skeleton
    cdef readonly list pieces, images, links, json_ld
    cdef readonly list marked  # the microdata attributes of each tag that has `m`
    cdef readonly Py_ssize_t single_pictures  # how many tags have `i`: lxml drops a second <body>, picture and all
    cdef readonly Py_ssize_t compared  # how many bytes needed no scan

    cdef Checkpoints checkpoints
    cdef Py_ssize_t guess, guess_from_end  # checkpoints of the like mail that may match the next tag
    cdef const byte *end
    cdef Memo known_styles, known_images
    cdef Buffer draft, piece, scratch  # `draft` is the skeleton while it is being written
    cdef bint spaced  # whether a space came since the last word, or the last tag
    cdef byte leading  # the spelling of what came before the piece's first word, bar white space at its very start
    cdef bint indented
    cdef Span values[<int> ATTRIBUTES + 1]
    cdef unsigned int present  # a bit for each of `values` that the tag in hand has
    cdef bint closes_itself

    cdef bint run(self, bytes html, Scan like) except -1:
        cdef const byte *at = html
        self.end = at + len(html)
        if len(html) > LONGEST or memchr(at, 0, len(html)) != NULL or html.startswith(b"\xef\xbb\xbf"):
            return False
        self.pieces, self.images, self.json_ld, self.marked, self.links = [], [], [], [], []
        self.checkpoints = Checkpoints(html)
        self.draft, self.piece, self.scratch = Buffer(), Buffer(), Buffer()
        self.draft.reserve(len(html) // 4)
        while at != NULL and at < self.end:
            if at[0] <= c' ' and is_space(at[0]):  # most text is only indentation
                self.space()
                at = skip_spaces(at + 1, self.end)
                if at[0] != c'<':
                    at = self.text(at, self.find(at, c'<'), True)
            elif at[0] != c'<':
                at = self.text(at, self.find(at, c'<'), True)
            elif is_letter(at[1]) or at[1] == c'/' and is_letter(at[2]):
                self.end_piece()
                note_step(self, at)
                at = self.tag(at if like is None else skip_alike(self, at, like))
            elif begins(at, "<!--"):
                at = self.comment(at + 4)
            elif at[1] == c'!' or at[1] == c'?' or at[1] == c'/' and at[2]:
                at = min(self.find(at, c'>') + 1, self.end)
            else:
                at = self.text(at, at + 1, False)
        if at == NULL:
            return False
        self.end_piece()
        self.skeleton = self.draft.as_bytes()
        if like is not None and self.skeleton == like.skeleton:
            self.skeleton = like.skeleton  # which knows its hash
        self.draft = self.piece = self.scratch = None
        return True

    @property
    def size(self):
        """About how much memory it holds. All that was found is a part of the HTML."""
        objects = 16 + len(self.pieces) + len(self.links) + 3 * len(self.images) + 4 * len(self.marked)
        return 2 * len(self.checkpoints.html) + len(self.skeleton) + self.checkpoints.steps.room + 64 * objects

    cdef inline const byte *find(self, const byte *at, byte wanted) noexcept:
        return find_byte(at, self.end, wanted)

    cdef const byte *comment(self, const byte *start) noexcept:
        cdef const byte *at = self.find(start, c'>')
        while at < self.end:
            # The dashes of `<!--` count for `<!-->`, and not for `<!--!>`.
            if begins(at - 2, "--") or at - 3 >= start and begins(at - 3, "--!"):
                return at + 1
            at = self.find(at + 1, c'>')
        return at

    cdef const byte *text(self, const byte *at, const byte *stop, bint has_references) except NULL:
        cdef unsigned int codes[2]
        cdef size_t copied
        # No reference doubles in length, and each space that is written was read, here or earlier.
        self.piece.reserve(2 * (stop - at) + 20)  # and copy_words writes up to 16 bytes more than it keeps
        while at < stop:
            if PLAIN[at[0]]:
                if self.spaced:
                    self.piece.put(c' ')
                copied = copy_words(self.piece.data + self.piece.size, at, self.end)  # `stop` is at a `<` or the end
                self.piece.size += copied
                self.spaced = False
                at += copied
            elif is_space(at[0]):
                self.space()
                at = skip_spaces(at + 1, self.end)
            elif at[0] == c'&' and has_references:
                at += read_reference(at, False, codes)
                self.character(codes[0])
                if codes[1]:
                    self.character(codes[1])
            else:
                at += read_utf8(at, codes)
                self.character(codes[0])
        return at

    cdef inline void character(self, unsigned int code) noexcept:
        cdef byte kind = CLASSES[code] if code < 0x10000 else WORD
        if kind == WORD:
            if self.spaced and self.piece.size:
                self.piece.put(c' ')
            self.spaced = False
            put_utf8(self.piece, code)
        elif kind == MARKUP_SPACE:
            self.space()
        elif self.piece.size:
            self.spaced |= kind != NO_WIDTH
        elif self.leading != c'_':
            self.leading = c'-' if kind == NO_WIDTH else c'_'

    cdef inline void space(self) noexcept:
        if self.piece.size:
            self.spaced = True
        elif self.leading:
            self.leading = c'_'
        else:
            self.indented = True

    cdef inline int end_piece(self) except -1:
        self.draft.reserve(4)
        if self.indented:
            self.draft.put(c' ')
        if self.leading:
            self.draft.put(self.leading)
        if self.piece.size:
            self.pieces.append(self.piece.as_text())
            self.draft.put(c'x')
            if self.spaced:
                self.draft.put(c' ')
        self.piece.size = self.leading = self.indented = self.spaced = 0
        return 0

    cdef const byte *tag(self, const byte *start) except? NULL:
        cdef const byte *name = start + (2 if start[1] == c'/' else 1)
        cdef const byte *at = name
        self.draft.reserve(LONGEST_TAG + 20)
        self.draft.put(c'<')
        if start[1] == c'/':
            self.draft.put(c'/')
        while at[0] != c'>' and at[0] != c'/' and not is_space(at[0]):
            if not 32 < at[0] < 127 or at[0] == c'[' or at - name == LONGEST_TAG:
                return NULL
            self.draft.put(LOWER[at[0]])
            at += 1
        cdef Py_ssize_t length = at - name
        at = self.attributes(at)
        if at == NULL or start[1] == c'/':
            self.draft.put(c'>')
            return at
        cdef int kind = kind_of(name, length)
        if kind == ODD:
            return NULL
        if self.present:
            self.note(kind, start, at - start)
        if self.closes_itself:
            self.draft.write(b" /", 2)
        self.draft.put(c'>')
        return at if kind < STYLESHEET or self.closes_itself else self.raw_text(at, kind, name, length)

    cdef const byte *attributes(self, const byte *at) noexcept:
        """Read to the end of the tag. The first attribute of a name wins."""
        cdef const byte *name
        cdef Span value
        cdef int which, count = 0
        self.present = self.closes_itself = 0
        while at[0] != c'>':
            if at[0] == c'/' or is_space(at[0]):
                self.closes_itself = at[0] == c'/'
                at += 1
                continue
            count += 1
            if at[0] == 0 or count > MAX_ATTRIBUTES:
                return NULL
            self.closes_itself = False
            name = at
            at += 1
            while at[0] > c'>' or not (at[0] == c'=' or at[0] == c'>' or at[0] == c'/' or not at[0] or is_space(at[0])):
                at += 1
            which = attribute_of(name, at - name)
            while is_space(at[0]):
                at += 1
            value.start, value.length = at, 0
            if at[0] == c'=':
                at = self.value(at + 1, &value)
            if which != ATTRIBUTES and not self.has(which):
                self.present |= 1 << which
                self.values[which] = value
        return at + 1

    cdef inline const byte *value(self, const byte *at, Span *value) noexcept:
        while is_space(at[0]):
            at += 1
        if at[0] == c'"' or at[0] == c"'":
            value.start = at + 1
            at = self.find(at + 1, at[0])
            value.length = at - value.start
            return min(at + 1, self.end)
        value.start = at
        while at[0] and at[0] != c'>' and not is_space(at[0]):
            at += 1
        value.length = at - value.start
        return at

    cdef inline bint has(self, int which) noexcept:
        return self.present >> which & 1

    cdef str get(self, int which):
        """The value of an attribute, as lxml gives it."""
        if not self.has(which):
            return ""
        cdef const byte *at = self.values[which].start
        cdef const byte *stop = at + self.values[which].length
        cdef const byte *run
        cdef unsigned int codes[2]
        self.scratch.size = 0
        self.scratch.reserve(2 * (stop - at))
        while at < stop:
            run = find_byte(at, stop, c'&')
            self.scratch.write(at, run - at)
            if run == stop:
                break
            at = run + read_reference(run, True, codes)
            put_utf8(self.scratch, codes[0])
            if codes[1]:
                put_utf8(self.scratch, codes[1])
        return self.scratch.as_text()

    cdef int note(self, int kind, const byte *tag, Py_ssize_t length) except -1:
        """Note what a start tag refers to, and write its effect."""
        cdef Py_ssize_t pictures = len(self.images)
        cdef Span style = self.values[<int> STYLE]
        cdef int effect = 0
        cdef Entry *known
        if self.has(BACKGROUND):
            self.add(references.image(self.get(BACKGROUND)))
        if self.has(STYLE):
            known = self.known_styles.get(style.start, style.length)
            if known != NULL:
                effect, picture = known.effect, self.known_styles.picture(known)
            else:
                text = self.get(STYLE)
                effect, picture = emphasis.style_effect(text), references.background(text)
                self.known_styles.put(style.start, style.length, effect, picture)
            self.add(picture)
        if kind == IMAGE:
            known = self.known_images.get(tag, length)
            if known != NULL:
                picture = self.known_images.picture(known)
            else:
                width, height = self.get(WIDTH), self.get(HEIGHT)
                picture = references.image(self.get(SRC), self.get(ALT), width, height, self.get(STYLE))
                self.known_images.put(tag, length, 0, picture)
            self.add(picture)
        elif kind == ANCHOR and self.has(HREF):
            self.link(self.get(HREF))
        elif kind == FONT and self.has(SIZE):
            effect = emphasis.over(emphasis.size_effect(self.get(SIZE)), effect)
        elif kind == SINGLE and len(self.images) > pictures:
            self.single_pictures += 1
            self.draft.write(b" i", 2)
        if self.has(ITEMSCOPE) or self.has(ITEMPROP):
            self.mark()
        if self.has(HIDDEN):
            effect |= HIDES
        if effect:
            self.draft.write(b" e=", 3)
            self.draft.put(c'a' + (effect >> 4))
            self.draft.put(c'a' + (effect & 15))
        return 0

    cdef int mark(self) except -1:
        cdef int which
        value = None
        for which in (CONTENT, DATETIME, HREF, SRC, VALUE):
            if self.has(which):
                value = self.get(which)
                break
        self.marked.append((self.has(ITEMSCOPE), self.get(ITEMPROP), self.get(ITEMTYPE), value))
        self.draft.write(b" m", 2)
        return 0

    cdef inline int add(self, image) except -1:
        if image is not None:
            self.images.append(image)
        return 0

    cdef int link(self, str href) except -1:
        """Links differ in every mail, so the usual kind is taken here. `scratch` holds its bytes."""
        cdef const byte *url = self.scratch.data
        cdef Py_ssize_t at, size = self.scratch.size
        cdef byte least = 255
        for at in range(size):
            least = url[at] if url[at] < least else least
        if not (8 <= size <= LONGEST_URL and least > 32 and (begins(url, "https://") or begins(url, "http://"))):
            href = references.link(href)
        if href is not None:
            self.links.append(href)
        return 0

    cdef const byte *raw_text(self, const byte *start, int kind, const byte *name, Py_ssize_t length) except? NULL:
        """Read up to the end tag of an element that holds no others."""
        cdef const byte *at = self.find(start, c'<')
        cdef char closing[16]
        cdef Py_ssize_t index
        closing[0], closing[1], closing[length + 2] = c'<', c'/', 0
        for index in range(length):
            closing[index + 2] = LOWER[name[index]]
        while not (begins(at, closing) and (at[length + 2] in b"/>" or is_space(at[length + 2]))):
            # After `<!--<script>`, the next `</script>` does not end a script.
            if at == self.end or kind == SCRIPT and begins(at, "<script"):
                return NULL
            at = self.find(at + 1, c'<')
        if kind == TEXT_ONLY or kind == RAW_TEXT:
            self.text(start, at, kind == TEXT_ONLY)
        elif kind == SCRIPT and "ld+json" in self.get(TYPE).lower():
            script = PyUnicode_DecodeUTF8(<const char *> start, at - start, NULL).strip()
            if script:
                self.json_ld.append(script.replace("\r\n", "\n").replace("\r", "\n"))
        return at
