"""The precision of matrix products."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

# GPUs and TPUs would otherwise round the factors of float32 products, and scores would differ between devices.
exact_products = jax.default_matmul_precision("highest")


def product(formula: str, a: Float[Array, "..."], b: Float[Array, "..."]) -> Float[Array, "..."]:
    """An einsum into float32. If either factor is bfloat16, the other is rounded to it too."""
    if jnp.bfloat16 not in (a.dtype, b.dtype):
        return jnp.einsum(formula, a, b)
    a, b = a.astype(jnp.bfloat16), b.astype(jnp.bfloat16)
    return jnp.einsum(formula, a, b, precision="default", preferred_element_type=jnp.float32)
