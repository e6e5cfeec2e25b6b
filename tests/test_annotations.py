import numpy as np
import pytest
from jaxtyping import TypeCheckError

from viref_jax.features.colours import shade_of
from viref_jax.features.pictures import letterbox


def test_wrong_shapes_and_dtypes_raise_under_pytest():
    with pytest.raises(TypeCheckError, match="pixels"):
        shade_of(np.ones((2, 2), np.uint8))
    with pytest.raises(TypeCheckError, match="picture"):
        letterbox(np.ones((2, 2, 3)), 4)
