import platformdirs
import pytest

from tests.index.painted import ColourMeter
from viref_jax.backbones import siglip


@pytest.fixture
def meter(tmp_path, monkeypatch):
    (tmp_path / "meter").touch()
    meter = ColourMeter(tmp_path / "meter")
    monkeypatch.setattr(siglip, "load", lambda name: meter)
    monkeypatch.setattr(platformdirs, "user_cache_dir", lambda _: str(tmp_path / "cache"))
    return meter
