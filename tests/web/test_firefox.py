"""The page's main jobs in a second browser. tests/web/page has all of them, in Chromium."""

import shutil

import pytest

from tests.web.footage import SHOWS_FRAME, WALKERS, add_film, cars_in_turn

marionette_driver = pytest.importorskip("marionette_driver")
CSS, KEYS = marionette_driver.By.CSS_SELECTOR, marionette_driver.keys.Keys


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("firefox is not on PATH")
    folder = tmp_path_factory.mktemp("firefox")
    browser = marionette_driver.marionette.Marionette(
        app="fxdesktop", bin=program, headless=True, port=0, workspace=str(folder), gecko_log=str(folder / "log")
    )
    browser.start_session()
    browser.set_window_rect(width=1280, height=800)
    browser.timeout.implicit = 30
    yield browser
    browser.quit()
    browser.cleanup()


def wait_until(firefox, condition):
    marionette_driver.Wait(firefox, 30).until(
        lambda _: firefox.execute_script(f"return {condition}"), message=condition
    )


def wait_for_text(firefox, selector, text):
    wait_until(firefox, f"document.querySelector({selector!r})?.textContent.includes({text!r})")


def click_picture(firefox, x, y):
    """At a point of the 320 x 180 frame."""
    stage = firefox.find_element(CSS, "#stage").rect
    point = round(stage["x"] + stage["width"] * x / 320), round(stage["y"] + stage["height"] * y / 180)
    firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"}).pointer_move(*point).click().perform()


@pytest.mark.parametrize(("file", "codec"), [("a.mp4", "libx264"), ("a.avi", "msmpeg4")])
def test_any_codec_steps_by_frame_and_plays_on(site, film, firefox, file, codec):
    add_film(site, film, file, 25, codec, step=0.5, frames=160)  # a segment begins every 25 frames
    firefox.navigate(f"{site.address}/?play=gate&t=2.96")
    for button, number in ((None, 74), ("#frame-on", 75), ("#frame-back", 74), ("#toggle", 159)):
        if button:
            firefox.find_element(CSS, button).click()
        wait_until(firefox, f"({SHOWS_FRAME})([{number}, {min(number, 145) / 2}])")


def test_the_next_result_plays_in_its_spare_player(site, film, firefox):
    video = film.write(site.folder / "a.mp4", frames=80)
    site.add("gate", [(n, n // 40, 20, 10, 8, 20, "car") for n in range(80) if n % 40 in range(10, 25)], video)
    firefox.navigate(f"{site.address}/?q=a+car")
    wait_until(firefox, "document.querySelector('video').played.length && document.querySelector('video').paused")
    firefox.execute_script("document.querySelector('video').id = 'first'")
    firefox.find_element(CSS, "#next").click()
    wait_until(firefox, "document.querySelector('video:not(#first)')?.played.length && document.querySelector('.box')")


def test_a_search_is_scrolled_and_survives_a_reload(site, firefox):
    site.add("lot", cars_in_turn(30))
    firefox.navigate(site.address)
    wait_for_text(firefox, "#holdings", "30 objects")
    firefox.find_element(CSS, "#sentence").send_keys("a car" + KEYS.ENTER)
    wait_for_text(firefox, "#headline", "30 matches")
    firefox.find_element(CSS, "#groups li:nth-child(24) .card").click()
    firefox.find_element(CSS, "#groups li:nth-child(30) .card").click()
    caption = firefox.find_element(CSS, "#playing").get_property("textContent")
    firefox.refresh()
    wait_for_text(firefox, "#playing", caption)


def test_an_object_is_described_and_a_zone_is_drawn(site, firefox):
    site.add("gate", WALKERS)
    firefox.navigate(f"{site.address}/?play=gate&t=0")
    firefox.find_element(CSS, ".box")
    click_picture(firefox, 235, 38)
    wait_for_text(firefox, "#descriptions", "car")
    for button in ("#tab-zones", "#new-zone"):
        firefox.find_element(CSS, button).click()
    for corner in ((180, 10), (300, 10), (300, 80), (180, 80)):
        click_picture(firefox, *corner)
    firefox.find_element(CSS, "#zone-name").send_keys("yard" + KEYS.ENTER)
    wait_for_text(firefox, "#zone-list", "yard")
    assert site.client.get("api/search", params={"q": "a car in the yard"}).json()["matches"] == 1
