import numpy as np
import pytest
from jaxtyping import TypeCheckError

from viref_jax.features.appearance import consensus
from viref_jax.features.pictures import letterbox


def test_wrong_shapes_and_dtypes_raise_under_pytest():
    with pytest.raises(TypeCheckError, match="views"):
        consensus(np.ones((2, 2, 2)))
    with pytest.raises(TypeCheckError, match="picture"):
        letterbox(np.ones((2, 2, 3)), 4)
