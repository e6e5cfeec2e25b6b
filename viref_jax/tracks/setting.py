"""All that is known of a video apart from its boxes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from viref_jax.backbones import detector as detectors
from viref_jax.tracks import tracking
from viref_jax.tracks.boxes import Size


@dataclass(frozen=True)
class Setting:
    name: str
    origin: str  # the file or folder that messages name
    size: Size | None = None
    fps: float | None = None
    video: Path | None = None
    track_size: Size | None = None
    first_frame: int | None = None
    label: str = "unknown"
    class_names: Mapping[int, str] | None = None
    is_virat: bool = False  # skips the resolution check, since VIRAT's boxes may keep to one corner
    frame_step: int | None = None
    columns: tuple[str, ...] | None = None
    detector: str | None = None  # given where there are no track files, and the video is to be tracked
    join: bool = False
    reported: set[str] = field(default_factory=set, compare=False)  # layouts logged so far; shared within a source

    def fingerprint_text(self) -> str:
        """Stores and indexes hold hashes of this text, so it is fixed. A new option is appended only when given."""
        text = (
            f"Setting(name={self.name!r}, origin='', size={self.size!r}, fps={self.fps!r}, video=None, "
            f"track_size={self.track_size!r}, first_frame={self.first_frame!r}, label={self.label!r}, "
            f"class_names={self.class_names!r}, may_huddle={self.is_virat!r})"
        )
        later: dict[str, object] = {"frame_step": self.frame_step, "columns": self.columns}
        if self.detector or self.join:
            later["tracker"] = (self.detector and detectors.identity(self.detector), tracking.VERSION)
        return text + "".join(f" {name}={value!r}" for name, value in later.items() if value is not None)
