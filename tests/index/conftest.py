import platformdirs
import pytest

from tests.index.painted import ColourMeter
from viref_jax.backbones import siglip
from viref_jax.index import text_vectors


@pytest.fixture
def meter(tmp_path, monkeypatch):
    (tmp_path / "meter").touch()
    meter = ColourMeter(tmp_path / "meter")
    monkeypatch.setattr(siglip, "load", lambda name: meter)
    monkeypatch.setattr(platformdirs, "user_cache_dir", lambda _: str(tmp_path / "cache"))
    monkeypatch.setattr(text_vectors, "SHIPPED", {})
    for name in ("_common", "_embed"):  # their caches must not mix the meter's vectors with SigLIP's
        monkeypatch.setattr(text_vectors, name, getattr(text_vectors, name).__wrapped__)
    return meter
