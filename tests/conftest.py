import os
import tarfile
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from tests import annotations

os.environ.setdefault("JAX_NUMPY_RANK_PROMOTION", "raise")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
annotations.install()


@pytest.fixture(scope="session")
def real_data():
    """The folder of real samples that VIREF_TEST_DATA names."""
    if "VIREF_TEST_DATA" not in os.environ:
        pytest.skip("VIREF_TEST_DATA is not set")
    return Path(os.environ["VIREF_TEST_DATA"])


def unpack(real_data, name, tmp_path_factory):
    """Unpacks an archive once for all of a run's workers."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with FileLock(base / f"{name}.lock"):
        if not (base / name).exists():
            with tarfile.open(real_data / f"{name}.tar.xz") as archive:
                archive.extractall(base, filter="data")
    return base / name


@pytest.fixture(scope="session")
def benchmark_root(real_data, tmp_path_factory):
    return unpack(real_data, "metu-viref", tmp_path_factory)


@pytest.fixture(scope="session")
def authors_root(real_data, tmp_path_factory):
    return unpack(real_data, "authors-files", tmp_path_factory)


@pytest.fixture(scope="session")
def model():
    from viref_jax.models.folder import load_model

    return load_model()


@pytest.fixture(scope="session")
def film():
    from tests.film import Film

    return Film()
