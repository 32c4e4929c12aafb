"""The OCR process. `ocr.py` starts it and says how they talk.

Decoding and recognising both happen here, so a picture that crashes or stalls a library costs only this process.
"""

import os
import re
import signal
import sys
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import msgpack
from PIL import Image

from .frames import Unreadable, frames_of
from .ocr import CPU_SECONDS, read_message, write_message

LEAST_CONFIDENCE = 0.6
MOST_LINES, LINE_CHARACTERS = 40, 200  # as much as the classifier looks at
BAND, BAND_OVERLAP = 1400, 160  # pixels: a tall picture is read in bands, so that its text keeps its size
_WORD = re.compile(r"\w")


class Recogniser:
    def __init__(self) -> None:
        # Before onnxruntime loads, or it keeps a device id and reports its use to its maker.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import rapidocr

        models = Path(rapidocr.__file__).parent / "models"
        self._engine = rapidocr.RapidOCR(
            params={
                "Global.log_level": "critical",
                "Global.use_cls": False,  # banners are not upside down
                "Global.text_score": LEAST_CONFIDENCE,
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
                "EngineConfig.onnxruntime.inter_op_num_threads": 1,
                # Named outright: left to itself, RapidOCR downloads a model that it misses.
                "Det.model_path": str(max(models.glob("*_det_*.onnx"))),
                "Rec.model_path": str(max(models.glob("*_rec_*.onnx"))),
                # By default the short side is scaled up to 736, which makes a banner several times as dear.
                "Det.limit_type": "max",
                "Det.limit_side_len": BAND,
                "Rec.rec_batch_num": 1,  # a batch is padded to its widest line
            }
        )
        self._engine(np.zeros((32, 32, 3), np.uint8))  # loads a model, so that a broken install shows now

    def read(self, content: bytes) -> list[str]:
        """The lines of text, top to bottom. Raises Unreadable."""
        lines = []
        for frame in frames_of(content):
            for top in range(0, max(frame.height - BAND_OVERLAP, 1), BAND - BAND_OVERLAP):
                lines += self._lines(frame.crop((0, top, frame.width, min(top + BAND, frame.height))))
        return list(dict.fromkeys(lines))[:MOST_LINES]

    def _lines(self, frame: Image.Image) -> list[str]:
        found: Any = self._engine(np.ascontiguousarray(np.asarray(frame)[:, :, ::-1]))
        if not getattr(found, "txts", None):
            return []
        # Pieces that stand side by side make one line, as a code in its own box does with the words before it.
        rows: list[tuple[float, float, list[tuple[float, str]]]] = []
        for box, text in zip(found.boxes, found.txts, strict=True):
            middle, height = float(box[:, 1].mean()), float(np.linalg.norm(box[3] - box[0]))
            if not rows or abs(middle - rows[-1][0]) > min(height, rows[-1][1]) / 2:
                rows.append((middle, height, []))
            rows[-1][2].append((float(box[:, 0].min()), text))
        lines = (" ".join(" ".join(text for _, text in sorted(pieces)).split()) for _, _, pieces in rows)
        return [line[:LINE_CHARACTERS] for line in lines if _WORD.search(line)]


def main() -> None:
    # Libraries print, so the pipe moves off standard output.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    recogniser = Recogniser()
    write_message(answers, b"ready")
    while (content := read_message(sys.stdin.buffer)) is not None:
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)  # unhandled, it ends the process even inside a library
        try:
            answer: list[str] | str = recogniser.read(content)
        except Unreadable as error:
            answer = error.ending
        signal.setitimer(signal.ITIMER_PROF, 0)
        write_message(answers, msgpack.encode(answer))


if __name__ == "__main__":
    main()
