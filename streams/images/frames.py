"""Decodes a picture, and picks the few frames that are worth reading. Runs only in the OCR process."""

from io import BytesIO

from PIL import Image, ImageChops, ImageOps, ImageStat

from ...models.images.pictures import LOWEST, too_small
from ...schemas.images import Ending

FORMATS = ("JPEG", "PNG", "GIF", "WEBP")  # Pillow's other decoders are more to attack, and no mail client shows them
MOST_PIXELS = 25_000_000  # of one frame: a camera's photo
ANIMATION_PIXELS = 100_000_000  # decoded in all; later frames are not looked at
MOST_FRAMES = 300
FRAMES_READ = 4
WIDEST, TALLEST = 1000, 4000  # mail is shown about 600 pixels wide
THUMBNAIL = (96, 96)
CHANGED_LEVELS, CHANGED_PIXELS = 24, 20  # a thumbnail with fewer such pixels shows the same scene


class Unreadable(Exception):
    def __init__(self, ending: Ending) -> None:
        self.ending = ending


def frames_of(content: bytes) -> list[Image.Image]:
    """RGB frames, in their order."""
    Image.MAX_IMAGE_PIXELS = MOST_PIXELS  # also guards a GIF whose later frames grow
    try:
        with Image.open(BytesIO(content), formats=FORMATS) as picture:
            if picture.width * picture.height > MOST_PIXELS:
                raise Unreadable("huge")
            if too_small(picture.width, picture.height):
                raise Unreadable("small")
            if picture.format != "MPO" and getattr(picture, "is_animated", False):
                frames = _scenes(picture)
            else:
                picture.draft(None, (WIDEST, WIDEST))  # a JPEG photo is decoded at a fraction of its size
                frames = [_flat(ImageOps.exif_transpose(picture))]
    except Unreadable:
        raise
    except (Image.DecompressionBombError, MemoryError):
        raise Unreadable("huge") from None
    except Exception:  # decoders raise all manner of things
        raise Unreadable("corrupt") from None
    if min(frames[0].size) < LOWEST:  # a long rule, once scaled
        raise Unreadable("small")
    return frames


def _scenes(picture: Image.Image) -> list[Image.Image]:
    """The distinct scenes that stay longest, as those are meant to be read, and the last, which may stay for good."""
    thumbnails: list[Image.Image] = []
    firsts: list[int] = []
    durations: list[float] = []
    scene = 0
    for number in range(min(MOST_FRAMES, ANIMATION_PIXELS // (picture.width * picture.height))):
        try:
            picture.seek(number)
            thumbnail = picture.convert("L").resize(THUMBNAIL, Image.Resampling.BOX)
        except (EOFError, OSError):
            break  # the end, or a file cut short, whose first frames a mail client shows as well
        scene = next((at for at, other in enumerate(thumbnails) if _alike(thumbnail, other)), len(thumbnails))
        if scene == len(thumbnails):
            thumbnails.append(thumbnail)
            firsts.append(number)
            durations.append(0)
        durations[scene] += picture.info.get("duration") or 100
    # Among scenes of equal length, a stride spreads the choice over the whole animation.
    stride = max(len(firsts) // (FRAMES_READ - 1), 1)
    ranked = sorted(range(len(firsts)), key=lambda at: (at != scene, -durations[at], at % stride))
    if not ranked:
        raise Unreadable("corrupt")
    frames = []
    for at in sorted(ranked[:FRAMES_READ]):
        picture.seek(firsts[at])
        frames.append(_flat(picture))
    return frames


def _alike(one: Image.Image, other: Image.Image) -> bool:
    return sum(ImageChops.difference(one, other).histogram()[CHANGED_LEVELS:]) < CHANGED_PIXELS


def _flat(frame: Image.Image) -> Image.Image:
    """Scale a frame for OCR, and put a contrasting background behind it, since the mail's own is not known."""
    frame = frame.convert("RGBA")
    frame.thumbnail((WIDEST, TALLEST))
    alpha = frame.getchannel("A")
    light = alpha.getbbox() is not None and ImageStat.Stat(frame.convert("L"), alpha).mean[0] > 160
    ground = Image.new("RGB", frame.size, "black" if light else "white")
    ground.paste(frame, mask=alpha)
    return ground
