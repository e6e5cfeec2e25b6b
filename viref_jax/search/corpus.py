"""What is searched, and the part of it that a search is narrowed to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from viref_jax.index.catalogue import Catalogue
from viref_jax.search.unknowns import Unknowns
from viref_jax.tracks.zones import Zone, read_zones, zones_of

if TYPE_CHECKING:
    from viref_jax.models.folder import Model


@dataclass(frozen=True, eq=False)
class Corpus:
    catalogue: Catalogue
    model: "Model | None" = None  # a researcher's own, whose candidates the catalogue then holds
    zones: Mapping[str, Mapping[str, Zone]] = field(default_factory=dict)  # by video, then by name
    started: Mapping[str, datetime] = field(default_factory=dict)  # by video, where it is known

    @cached_property
    def names(self) -> list[str]:
        return [entry.facts.name for entry in self.catalogue.entries]

    @cached_property
    def places(self) -> list[str]:
        return sorted({place for zones in self.zones.values() for place in zones})

    @cached_property
    def unknowns(self) -> Unknowns:
        return Unknowns(self.catalogue)

    def only(self, name: str) -> "Corpus":
        zones = {name: self.zones.get(name, {})}
        return Corpus(self.catalogue.only(self.names.index(name)), self.model, zones, self.started)

    def with_zones(self, path: Path | None) -> "Corpus":
        """The zones of a file or folder take the place of those that its videos had."""
        if path is None:
            return self
        given = read_zones(path, self.catalogue.trajectories.videos)
        return replace(self, zones={**self.zones, **{video: zones_of(zones) for video, zones in given.items()}})

    def time_at(self, video: str, seconds: float) -> str | None:
        if video not in self.started:
            return None
        return (self.started[video] + timedelta(seconds=seconds)).isoformat(timespec="seconds")
