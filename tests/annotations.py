"""Checks the jaxtyping shapes and dtypes on every call that a test makes into the package."""

import pkgutil

from beartype import BeartypeConf, beartype
from jaxtyping import install_import_hook

import viref_jax

UNCHECKED = {"relations"}  # its rules make very many calls, with limits of any numeric type

_beartype = beartype(conf=BeartypeConf(is_pep484_tower=True, is_random=False))


def check(function):
    """Leaves annotations without arrays to mypy: some name types that are never imported at run time."""
    function.__annotations__ = {
        name: hint for name, hint in function.__annotations__.items() if "jaxtyping." in repr(hint)
    }
    return _beartype(function)


def install():
    """Applies to the modules imported from now on."""
    names = {part.name for part in pkgutil.iter_modules(viref_jax.__path__)} - UNCHECKED
    names = names - {"language"} | {"language.vocabulary"}  # the parser has no arrays, and makes very many calls
    install_import_hook([f"viref_jax.{name}" for name in names], f"{__name__}.check")
