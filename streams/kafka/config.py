"""All the settings of one worker, and those on which the workers of a group must agree."""

from dataclasses import dataclass
from pathlib import Path

from ...schemas.images import ImageSettings
from ...schemas.kafka import KafkaSettings, WorkerSettings
from ...schemas.settings import Settings
from .topics import RAW, TABLES_RAW


@dataclass(frozen=True)
class Config:
    """What `mailstencil worker` was given, or what the MAILSTENCIL_* variables say."""

    state: Path | None  # None leaves the choice to Faust's --datadir
    row_model: Path | None
    kafka: KafkaSettings
    options: WorkerSettings
    settings: Settings
    images: ImageSettings

    def shared(self) -> dict[str, str | bool]:
        """By flag, what must not depend on which worker happens to own a partition."""
        return {
            "--input-topic": RAW.name(self.kafka),
            "--tables-prefix": TABLES_RAW.name(self.kafka).removesuffix(".raw"),
            "--frozen": self.settings.frozen,
            "--header-recipients": self.settings.header_recipients,
            "--region": (self.settings.region or "").upper() or False,
            "--slots": self.settings.slots,
            "--ocr": self.images.ocr,
            "--fetch-images": self.images.fetch_images,
        }
