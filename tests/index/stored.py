from tests.models.tiny import tiny_network
from viref_jax.features.geometry import BOX_WIDTHS
from viref_jax.index.reader import Index
from viref_jax.language.vocabulary import Vocabulary
from viref_jax.models.folder import Model


def contents(index):
    """All that an index, or its folder, can answer from."""
    catalogue = (index if isinstance(index, Index) else Index(index)).catalogue
    entries = [(entry.facts, list(entry.ids), list(entry.names or ()), entry.events) for entry in catalogue.entries]
    return entries, {name: column.tobytes() for name, column in catalogue.columns.items()}


def box_model():
    network = tiny_network(widths=(BOX_WIDTHS["main_box"], BOX_WIDTHS["context_box"]), words=6, layers=1)
    return Model(network, Vocabulary(["a", "person"]), ("main_box", "context_box"))
