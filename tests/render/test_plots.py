import io
import json

import jax.numpy as jnp
import numpy as np
import pytest
from etils import epath
from PIL import Image

from viref_jax.features.streams import Features
from viref_jax.features.windows import cut
from viref_jax.models.folder import load_model
from viref_jax.render.attention import Attention, attention_of, draw_attention
from viref_jax.render.curves import draw_curves, plot_curves

ROWS = [{"step": 10, "train/loss": 3, "train/prior": 1}, {"step": 20, "train/loss": 2, "validation/loss": 2.5}]


def test_each_loss_has_a_panel_with_its_splits():
    lines = {
        (axes.get_title(), line.get_label()): line.get_xydata().tolist()
        for axes in draw_curves(ROWS).axes
        for line in axes.lines
    }
    assert lines == {
        ("loss", "train"): [[10, 3], [20, 2]],
        ("loss", "validation"): [[20, 2.5]],
        ("prior", "train"): [[10, 1]],
    }


@pytest.mark.parametrize("rows", [ROWS, []])
def test_a_log_becomes_a_png(tmp_path, rows):
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    plot_curves(epath.Path(tmp_path / "log.jsonl"), epath.Path(tmp_path / "curves.png"))
    with Image.open(tmp_path / "curves.png") as image:
        assert image.format == "PNG"


def test_a_word_has_the_weights_that_it_was_predicted_with(moment_of):
    model, moment = load_model(), moment_of(np.arange(40) / 10, 0, 4)
    features, network = Features(moment.trajectories), model.network
    attention = attention_of(model, features, moment, "a person passing a car")
    assert attention.words == ("a", "person", "passing", "a", "car", "<end>")

    batch = features.read(model.streams, cut(moment.trajectories, np.array([[0, 1]]), model.sampling), model.sampling)
    projected = network.project([jnp.asarray(stream.dense()) for stream in batch.streams])
    state = network.encode(projected, jnp.asarray(batch.lengths)).state
    before = model.vocabulary.encode(attention.words[:-1], model.wording.plain)[:-1]
    for token, weights in zip(before, attention.weights, strict=True):
        state = network.advance(state, jnp.array([token]))
        assert weights == pytest.approx(np.asarray(network.attention(state.h[-1])[0]), abs=1e-3)


def test_dollar_signs_are_no_formulas():
    broken = r"$\frac{$"
    figure = draw_attention(Attention((broken, "b"), ("main_box",), np.ones((2, 1))), broken)
    figure.savefig(io.BytesIO(), format="png")
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == [broken, "b"]
