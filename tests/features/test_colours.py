import numpy as np
import pytest
from PIL import Image, ImageColor, ImageDraw

from viref_jax.features.colours import PARTS, SHADES, Lighting, measure_colours, shade_of

BOX = np.array([100.0, 50, 140, 150])


def street(top="red", bottom="navy", size=(240, 200)):
    """A thin figure on grass, below a white wall."""
    image = Image.new("RGB", size, "green")
    draw = ImageDraw.Draw(image)
    draw.rectangle([0, 0, 240, 30], "whitesmoke")
    draw.rectangle([113, 65, 127, 100], top)
    draw.rectangle([113, 101, 127, 150], bottom)
    return np.asarray(image)


def seen(frame, box=BOX, nearer=()):
    shares, _ = measure_colours(frame, Lighting.of(frame), box, np.array(nearer, float).reshape(-1, 4))
    named = {part: SHADES[row.argmax()] if row.any() else None for part, row in zip(PARTS, shares, strict=True)}
    return named["top"], named["bottom"]


@pytest.mark.parametrize(
    ("css", "shade"),
    [
        *(
            (name, name)
            for name in (
                "black",
                "grey",
                "white",
                "red",
                "orange",
                "yellow",
                "green",
                "teal",
                "blue",
                "olive",
                "maroon",
            )
        ),
        ("lightblue", "light blue"),
        ("lightgreen", "light green"),
        ("hotpink", "pink"),
        ("tan", "beige"),
        ("darkviolet", "purple"),
        ("darkolivegreen", "olive"),
        ("#5c4033", "brown"),
    ],
)
def test_css_colours_get_their_names(css, shade):
    assert SHADES[shade_of(np.array([ImageColor.getrgb(css)], np.uint8))[0]] == shade


def test_parts_have_their_own_colours_and_not_the_background():
    assert seen(street("red", "blue")) == ("red", "blue")


def test_dim_light_and_a_cast_are_undone():
    frame = np.full((200, 240, 3), 200, np.uint8)
    frame[50:150, 100:140], frame[:20, :20] = 230, (200, 0, 0)
    assert seen((frame * np.array([0.46, 0.5, 0.56])[None, None]).astype(np.uint8)) == ("white", "white")


def test_what_cannot_be_seen_has_no_colour():
    frame = street("red", "blue")
    assert seen(frame, nearer=[[90, 100, 150, 170]]) == ("red", None)
    assert seen(frame[:120], np.array([100.0, 50, 140, 120]))[1] is None  # cut by the picture's edge
    assert seen(frame, np.array([118.0, 80, 121, 88])) == (None, None)
    assert seen(frame // 10) == (None, None)
    assert seen(np.asarray(Image.fromarray(frame).convert("L").convert("RGB"))) == (None, None)
