"""Makes the package's default model: trains configs/boxes.py on all training videos, and copies it into the package.

python -m tools.release.ship_model --workdir RUNS --config.data.root=DATA
"""

import argparse

from tools.accuracy.trials import Trials
from viref_jax.models.folder import SHIPPED, load_model, save_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    trials = Trials(parser)
    workdir = trials.train("shipped", {"data.validation": "none", "data.test": "none"})
    save_model(load_model(workdir), SHIPPED)
    for receipt in SHIPPED.glob("*/commit_success.txt"):
        receipt.write_text("")  # Orbax only asks that it be there, and it names the folder that it was written to


if __name__ == "__main__":
    main()
