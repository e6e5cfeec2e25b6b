import logging
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import constants

from viref_jax.backbones.weights import locate
from viref_jax.errors import InputError


@pytest.fixture
def hub_is_down(monkeypatch, tmp_path):
    def refuse(*_, **__):
        raise OSError("no connection\nand a long story")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))


def test_a_folder_or_the_file_itself(tmp_path):
    (tmp_path / "weights").touch()
    assert locate(str(tmp_path), "weights") == locate(str(tmp_path / "weights"), "other") == tmp_path / "weights"
    with pytest.raises(InputError, match="has no other"):
        locate(str(tmp_path), "other")
    with pytest.raises(InputError, match="no such file or folder"):
        locate(str(tmp_path / "missing"), "weights")


def test_finds_what_the_hub_has_cached_without_a_connection(hub_is_down, tmp_path):
    model = tmp_path / "models--owner--name"
    (model / "refs").mkdir(parents=True)
    (model / "refs" / "main").write_text("a" * 40)
    (model / "snapshots" / ("a" * 40)).mkdir(parents=True)
    (model / "snapshots" / ("a" * 40) / "weights").touch()
    assert locate("owner/name", "weights") == model / "snapshots" / ("a" * 40) / "weights"
    with pytest.raises(InputError, match=r"other could not be downloaded .*\(no connection\)"):
        locate("owner/name", "other")


def test_a_download_first_says_what_it_is_and_how_large(hub_is_down, monkeypatch, caplog):
    def download(name, filename, dry_run=False):
        if dry_run:
            return SimpleNamespace(file_size=812_672_320)
        assert "Downloading weights of owner/name from Hugging Face (812.7 MB)" in caplog.text
        return "downloaded"

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    caplog.set_level(logging.INFO, "viref_jax")
    assert locate("owner/name", "weights").name == "downloaded"
