"""Makes the package's default model from configs/boxes.py: trains its teachers, distils them, and copies the student.

python -m tools.release.ship_model --workdir RUNS --config.data.root=DATA
"""

import argparse

from tools.accuracy.trials import Trials
from viref_jax.models.folder import SHIPPED, load_model, save_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    trials = Trials(parser)
    student = trials.teach("viref_a-discriminative", {"data.validation": "none"})  # results_table's runs, if it has any
    save_model(load_model(trials.train("shipped", student)), SHIPPED)
    for receipt in SHIPPED.glob("*/commit_success.txt"):
        receipt.write_text("")  # Orbax only asks that it be there, and it names the folder that it was written to


if __name__ == "__main__":
    main()
