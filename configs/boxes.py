"""VIREF on tracks and classes alone: no pixels, minutes on two cores. The shipped model is made from this config."""

from ml_collections import ConfigDict

from viref_jax.training.config import defaults


def get_config() -> ConfigDict:
    config = defaults()
    config.streams = ("main_box", "context_box", "relation", "ground", "events")
    config.sampling.update(rule="window", seconds=8.0, samples=6, stretch=30.0)
    config.model.update(hidden=64, layers=1, stem=128, word_size=48, dropout=0.25, prior=True)
    config.wording.update(plain=True, word_bonus=0.6)

    # The published validation rows repeat the training pairs, so they join them, and whole videos validate.
    config.data.train = ("dataset_split/train_refexp.csv", "dataset_split/val_refexp.csv")
    config.data.validation = "videos"
    config.data.event_sentences = 0.5

    config.batch.update(size=32, balance=0.5, reverse_rival=True, described_rivals=3, undescribed_rivals=4)
    config.objective.update(discriminative=2.0, prior=0.5)
    config.augmentation.update(mirror=0.5, zoom=0.2, pan=0.1, pace=0.15, jitter=0.08, broken=0.3, classless=0.1)
    config.optimiser.update(learning_rate=4e-3, warmup=100, weight_decay=0.3, clip=1.0, average=0.998)
    config.train.update(steps=1800, decay=True, monitor="discriminative")
    return config
