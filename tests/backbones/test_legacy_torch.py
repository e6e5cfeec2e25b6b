import os
import pickle

import numpy as np
import pytest

from viref_jax.backbones.legacy_torch import read_checkpoint
from viref_jax.errors import InputError

torch = pytest.importorskip("torch")


def save(value, path):
    torch.save(value, path, _use_new_zipfile_serialization=False)
    return path


def test_views_of_one_gpu_storage_come_out_as_pytorch_had_them(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
    flat = torch.arange(24.0)
    views = {"first": flat[:6].view(2, 3), "turned": flat[6:18].view(3, 4).T, "sparse": flat[19::2]}
    norm = torch.nn.BatchNorm1d(2).state_dict()
    path = save({"views": views, "norm": norm, "h0": torch.nn.Parameter(flat.double()), "epoch": 3}, tmp_path / "save")
    assert b"cuda:0" in path.read_bytes()

    expected = {f"views.{name}": view for name, view in views.items()} | {f"norm.{n}": norm[n] for n in norm}
    expected["h0"] = flat
    tensors = read_checkpoint(path)
    assert tensors.keys() == expected.keys()
    for name, tensor in expected.items():
        np.testing.assert_array_equal(tensors[name], tensor.float().numpy(), strict=True)


def test_every_cut_off_file_is_refused(tmp_path):
    content = save({"weight": torch.ones(3)}, tmp_path / "save").read_bytes()
    for length in range(len(content)):
        (tmp_path / "cut").write_bytes(content[:length])
        with pytest.raises(InputError, match="cut: not a whole checkpoint"):
            read_checkpoint(tmp_path / "cut")


def test_a_view_cannot_reach_past_its_storage(tmp_path):
    path = save({"weight": torch.ones(100)[77:]}, tmp_path / "save")
    offset = pickle.BININT1 + bytes([77])
    assert path.read_bytes().count(offset) == 1
    path.write_bytes(path.read_bytes().replace(offset, pickle.BININT1 + bytes([78])))
    with pytest.raises(InputError, match="not a whole checkpoint"):
        read_checkpoint(path)


def test_the_newer_format_is_refused_with_the_way_out(tmp_path):
    torch.save({"weight": torch.ones(3)}, tmp_path / "save")
    with pytest.raises(InputError, match="_use_new_zipfile_serialization=False"):
        read_checkpoint(tmp_path / "save")


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(InputError, match=r"would call \w+\.mkdir"):
        read_checkpoint(save({"h0": Payload()}, tmp_path / "save"))
    assert not (tmp_path / "ran").exists()
