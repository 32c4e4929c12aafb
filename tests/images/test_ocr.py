"""Real OCR, through its process."""

import os
import signal
import struct
import threading
import zlib
from pathlib import Path

import pytest

from mailstencil.streams.images.ocr import Ocr
from tests.images.support import OFFER, banner, encode, needs_ocr, picture

pytestmark = needs_ocr
CJK_FONT = Path("/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def ocr(home):
    reader = Ocr()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        for name in ("XDG_CACHE_HOME", "ORT_DISABLE_TELEMETRY", "CI"):
            patch.delenv(name, raising=False)
        reader.read(b"")  # starts the process
    yield reader
    reader.close()


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "GIF"])
def test_each_format_is_read(ocr, kind):
    assert list(ocr.read(banner(OFFER, kind)).lines) == OFFER


def test_onnxruntime_keeps_no_telemetry(ocr, home):
    assert ocr.read(banner(OFFER)).lines
    assert not list(home.iterdir())


def test_an_animation_is_read_where_it_rests(ocr):
    fades = [picture([], ground=(shade, 90, 90, 255)) for shade in range(0, 250, 25)]
    frames = [*fades, picture(OFFER[:1]), *fades, picture(OFFER[1:2]), *fades]
    durations = [40] * 10 + [2000] + [40] * 10 + [2000] + [40] * 10
    content = encode(frames[0], "GIF", save_all=True, append_images=frames[1:], duration=durations)
    assert list(ocr.read(content).lines) == OFFER[:2]


@pytest.mark.parametrize("ink", ["white", "black"])
def test_text_on_a_transparent_ground_is_read(ocr, ink):
    clear = (255, 255, 255, 0) if ink == "white" else (0, 0, 0, 0)
    assert ocr.read(banner(["FREE SHIPPING"], ink=ink, ground=clear)).lines == ("FREE SHIPPING",)


def test_a_tall_picture_is_read_to_its_foot(ocr):
    tall = picture(OFFER[:1], size=(400, 2000))
    tall.paste(picture(OFFER[1:2], size=(400, 100)), (0, 1900))
    assert list(ocr.read(encode(tall)).lines) == OFFER[:2]


@pytest.mark.skipif(not CJK_FONT.exists(), reason="needs the font Noto Sans CJK")
def test_chinese_japanese_and_accents_are_read(ocr):
    lines = ["全场八折优惠", "送料無料のクーポン", "Größe Été Envío"]
    assert list(ocr.read(banner(lines, font=CJK_FONT)).lines) == lines


def claiming(side):
    """A small PNG whose header claims this many pixels each way."""
    content = banner([])
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


def test_a_bad_picture_is_one_failure_and_the_next_is_read(ocr):
    bad = [b"", b"<svg/>", banner(OFFER)[:900], banner(OFFER, "TIFF"), claiming(6000), claiming(60_000)]
    assert [ocr.read(content).failure for content in bad] == ["corrupt"] * 4 + ["huge"] * 2
    assert {ocr.read(banner([], size=size)).failure for size in [(40, 40), (20_000, 16), (60, 50_000)]} == {"small"}
    blank = ocr.read(banner([]))
    assert (blank.failure, blank.lines) == (None, ())


def test_a_process_that_runs_out_of_time_costs_one_picture(ocr):
    ocr.read(b"")
    process = ocr._process
    assert process.pid != os.getpid()
    process.send_signal(signal.SIGSTOP)
    # The signal of its own timer, once it has the picture.
    timer = threading.Timer(0.5, lambda: [process.send_signal(sent) for sent in (signal.SIGPROF, signal.SIGCONT)])
    content = banner(OFFER)
    timer.start()
    assert ocr.read(content).failure == "slow"
    assert list(ocr.read(content).lines) == OFFER
