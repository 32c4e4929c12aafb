class Outline:
    xpaths: list[str]
    paths: list[str]
    places: list[list[int]]
    breaks: bytes
    marks: bytes
    steps: bytes
    tags: dict[str, int]
    single_pictures: int
    def __init__(self, xml: bytes) -> None: ...

def assemble(pieces: list[str], steps: bytes) -> list[str]: ...
