from ...schemas.shape import Image
from .microdata import Marked

class Scan:
    skeleton: bytes
    pieces: list[str]
    images: list[Image]
    json_ld: list[str]
    links: dict[str, None]
    marked: list[Marked]
    single_pictures: int

class Scanner:
    def scan(self, html: bytes) -> Scan | None: ...
