import pytest

from tests.tracks.tracking.stage import BlockDetector
from viref_jax.backbones import detector as detectors


@pytest.fixture
def detector(monkeypatch, tmp_path_factory):
    """Stands in for every detector, with an empty cache."""
    found = BlockDetector()
    monkeypatch.setattr(detectors, "load", lambda model: found)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    return found
