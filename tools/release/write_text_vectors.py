"""Writes the default SigLIP's vectors of the common phrases into the package. Run it after changing those phrases.

python -m tools.release.write_text_vectors
"""

import argparse

import numpy as np

from viref_jax.index.text_vectors import SHIPPED, embed_common


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter).parse_args()
    for model, path in SHIPPED.items():
        np.savez_compressed(path, allow_pickle=False, **embed_common(model))


if __name__ == "__main__":
    main()
