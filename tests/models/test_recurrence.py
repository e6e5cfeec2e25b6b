import jax
import jax.numpy as jnp
import numpy as np

from viref_jax.models.recurrence import recur


@jax.jit
def gradients(kernel, bias, inputs):
    def total(kernel, bias):
        memory = (jnp.zeros(inputs.shape[1:], inputs.dtype),) * 2
        return recur(kernel, bias, inputs, memory, jnp.ones((len(inputs), 1, 1), bool))[0].astype(jnp.float32).sum()

    return jax.grad(total, (0, 1))(kernel, bias)


def test_gradients_in_bfloat16_lose_nothing_by_adding_up_thousands_of_steps():
    random = np.random.default_rng(0)
    arrays = [random.normal(0, 0.3, shape).astype(np.float32) for shape in ((16, 32), (32,), (24, 500, 8))]
    rounded = gradients(*(array.astype(jnp.bfloat16) for array in arrays))
    for found, exact in zip(rounded, gradients(*arrays), strict=True):
        assert np.linalg.norm(found.astype(np.float32) - exact) < 0.03 * np.linalg.norm(exact)
