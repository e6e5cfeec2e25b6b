"""The config of the job in `workdir`, which release 0.1.0 ran on `data`."""

from viref_jax.training.config import defaults


def get_config():
    config = defaults()
    config.streams = ("relation",)
    config.data.update(train=("train.csv",), validation="none", test="test.csv")
    config.sampling.update(rule="window", samples=2)
    config.model.update(hidden=2, layers=1, word_size=2, dropout=0.0)
    config.wording.longest = 4
    config.batch.size = 2
    config.optimiser.update(learning_rate=0.03, average=0.5)
    config.train.update(steps=4, check_every=2, log_every=1)
    return config
