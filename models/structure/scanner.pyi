from ...schemas.shape import Image
from .microdata import Marked

class Scan:
    skeleton: bytes
    pieces: list[str]
    images: list[Image]
    json_ld: list[str]
    links: list[str]
    marked: list[Marked]
    single_pictures: int
    compared: int
    size: int

class Scanner:
    def scan(self, html: bytes, like: Scan | None = None) -> Scan | None: ...
