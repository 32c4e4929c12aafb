from ...schemas.shape import Image

class Scan:
    skeleton: bytes
    pieces: list[str]
    images: list[Image]
    json_ld: list[str]
    links: dict[str, None]
    has_items: bool
    single_pictures: int

def scan(html: bytes) -> Scan | None: ...
