"""What a user does on the page."""

PHONE, PHONE_SIDEWAYS = (375, 700), (700, 340)


def search(page, sentence):
    page.get_by_label("What to find").fill(sentence)
    page.keyboard.press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def click_picture(page, x, y, size=(320, 180)):
    """At a point in the video's own pixels."""
    stage = page.locator("#stage").bounding_box()
    page.mouse.click(stage["x"] + stage["width"] * x / size[0], stage["y"] + stage["height"] * y / size[1])
