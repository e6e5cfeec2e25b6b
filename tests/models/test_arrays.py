import errno
import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from etils import epath

from viref_jax.models.arrays import reporting_full_disk

PETABYTE = {"weights": np.broadcast_to(np.float32(0), 2**48)}  # takes no memory, unless it is written


def failing(number):
    def reserve(*_):
        raise OSError(number, os.strerror(number))

    return reserve


def test_space_is_reserved_without_writing_and_given_back(tmp_path, monkeypatch):
    sizes = []
    monkeypatch.setattr(os, "posix_fallocate", lambda file, start, size: sizes.append(size), raising=False)
    with reporting_full_disk(epath.Path(tmp_path), PETABYTE):
        assert sizes == [2**50] and not list(tmp_path.iterdir())


def test_a_quota_is_reported_though_the_disk_has_room(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "posix_fallocate", failing(errno.EDQUOT), raising=False)
    with pytest.raises(OSError, match="quota"), reporting_full_disk(epath.Path(tmp_path), {"bias": np.zeros(4)}):
        pass


@pytest.mark.parametrize("missing", [True, False])
def test_where_nothing_can_be_reserved_the_free_space_decides(tmp_path, monkeypatch, missing):
    monkeypatch.setattr(os, "posix_fallocate", failing(errno.EOPNOTSUPP), raising=False)
    if missing:
        monkeypatch.delattr(os, "posix_fallocate")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=32))
    with reporting_full_disk(epath.Path(tmp_path), {"bias": np.zeros(4)}):
        pass
    with pytest.raises(OSError, match="No space"), reporting_full_disk(epath.Path(tmp_path), {"bias": np.zeros(5)}):
        pass
