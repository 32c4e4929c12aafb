"""Rebuilds the starter models and `cldr.json` from `models/languages`: `python -m mailstencil.streams.starter`.

With the argument `categories` or `fields`, it rebuilds only that model.
"""

import json
import lzma
import sys
from pathlib import Path

from msgspec import msgpack

from ..models.categories import starter
from ..models.categories.classifier import WEIGHTS_FILE
from ..models.categories.phrases import PHRASES_FILE, shipped_phrases
from ..models.categories.starter.build import build
from ..models.categories.starter.rehearsal import EXAMPLES_FILE, build_examples
from ..models.fields import ranking
from ..models.fields.starter import training
from ..models.languages import cldr


def main() -> None:
    cldr.SAVED.write_text(json.dumps(cldr.from_babel(), ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
    if "fields" not in sys.argv[1:]:
        for name, record in zip((PHRASES_FILE, WEIGHTS_FILE), build(), strict=True):
            _save(Path(starter.__file__).with_name(name), record)
        shipped_phrases.cache_clear()
        _save(Path(starter.__file__).with_name(EXAMPLES_FILE), list(build_examples()))
    if "categories" not in sys.argv[1:]:
        _save(Path(training.__file__).with_name(ranking.WEIGHTS_FILE), training.build())


def _save(path: Path, record: object) -> None:
    draft = path.with_suffix(".new")
    encoded = msgpack.encode(record, order="deterministic")
    draft.write_bytes(lzma.compress(encoded) if path.suffix == ".xz" else encoded)
    draft.replace(path)
    print(f"{path}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
