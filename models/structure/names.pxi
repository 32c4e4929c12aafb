# The attributes and the kinds of tag that the scanner tells apart, found by length first.

cdef enum:
    STYLE, HREF, SRC, ALT, WIDTH, HEIGHT, BACKGROUND, SIZE, TYPE, HIDDEN
    ITEMSCOPE, ITEMPROP, ITEMTYPE, CONTENT, DATETIME, VALUE, ATTRIBUTES

cdef enum:
    ORDINARY, ANCHOR, IMAGE, FONT, SINGLE, STYLESHEET, SCRIPT, RAW_TEXT, TEXT_ONLY, ODD


cdef inline int attribute_of(const byte *name, Py_ssize_t length) noexcept:
    if length == 5:
        return (
            STYLE if begins(name, "style") else WIDTH if begins(name, "width")
            else VALUE if begins(name, "value") else ATTRIBUTES
        )
    if length == 6:
        return HEIGHT if begins(name, "height") else HIDDEN if begins(name, "hidden") else ATTRIBUTES
    if length == 4:
        return (
            HREF if begins(name, "href") else SIZE if begins(name, "size")
            else TYPE if begins(name, "type") else ATTRIBUTES
        )
    if length == 3:
        return SRC if begins(name, "src") else ALT if begins(name, "alt") else ATTRIBUTES
    if length == 8:
        return (
            ITEMPROP if begins(name, "itemprop") else ITEMTYPE if begins(name, "itemtype")
            else DATETIME if begins(name, "datetime") else ATTRIBUTES
        )
    if length == 7:
        return CONTENT if begins(name, "content") else ATTRIBUTES
    if length == 9:
        return ITEMSCOPE if begins(name, "itemscope") else ATTRIBUTES
    return BACKGROUND if length == 10 and begins(name, "background") else ATTRIBUTES


cdef inline int kind_of(const byte *name, Py_ssize_t length) noexcept:
    if length < 3:
        return ANCHOR if length == 1 and begins(name, "a") else ORDINARY
    if length == 3:
        return IMAGE if begins(name, "img") else RAW_TEXT if begins(name, "xmp") else ORDINARY
    if length == 4:
        if begins(name, "html") or begins(name, "head") or begins(name, "body"):
            return SINGLE
        return FONT if begins(name, "font") else ANCHOR if begins(name, "area") else ORDINARY
    if length == 5:
        return STYLESHEET if begins(name, "style") else TEXT_ONLY if begins(name, "title") else ORDINARY
    if length == 6:
        return SCRIPT if begins(name, "script") else RAW_TEXT if begins(name, "iframe") else ORDINARY
    if length == 7:
        return RAW_TEXT if begins(name, "noembed") else ORDINARY
    if length == 8:
        if begins(name, "frameset"):  # within it, libxml2 starts the body at a lone `<`, and at no other text
            return ODD
        return RAW_TEXT if begins(name, "noframes") else TEXT_ONLY if begins(name, "textarea") else ORDINARY
    return ODD if length == 9 and begins(name, "plaintext") else ORDINARY
