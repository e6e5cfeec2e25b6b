import threading

from playwright.sync_api import expect

from tests.tracks.tracking.stage import RED, Block, film
from tests.web.footage import WALKERS
from tests.web.page.actions import button, click_picture, search


def test_a_zone_and_a_line_are_drawn_searched_and_deleted(site, visit):
    site.add("gate", WALKERS)
    page = visit(play="gate", t=0)
    expect(button(page, "person 1")).to_be_visible()
    page.get_by_role("tab", name="Zones").click()
    for kind, name, points in (
        ("Zone", "yard", [(180, 10), (300, 10), (300, 80), (180, 80)]),
        ("Line", "kerb", [(160, 110), (160, 170)]),
    ):
        button(page, kind).click()
        for point in points:
            click_picture(page, *point)
        page.locator("#zone-name").fill(name)
        button(page, "Save").click()
        expect(page.locator("#zone-names")).to_contain_text(name)
    for sentence, found in (("a car in the yard", "car"), ("a person crossing the kerb", "person 2")):
        search(page, sentence)
        expect(page.locator(".card.match .objects")).to_contain_text(found)
    expect(page.locator("#zone-names")).to_contain_text("yard")
    page.get_by_role("tab", name="Zones").click()
    page.once("dialog", lambda question: question.accept())
    button(page, "Delete yard").click()
    expect(page.locator("#zone-names")).to_have_text("kerb")


def test_a_bare_video_is_added_with_progress_and_then_found(site, visit, detector, monkeypatch):
    site.add("gate", WALKERS)
    may_go_on, detect = threading.Event(), detector.detect
    monkeypatch.setattr(detector, "detect", lambda images: may_go_on.wait() and detect(images))
    page = visit(q="a person walking")
    expect(page.locator(".card.match")).to_have_count(2)
    button(page, "Add video").click()
    video = film(site.folder / "back door.mp4", [Block(RED, [(0, 100, 200), (3, 200, 200)])], 3)
    page.locator("input[name=video][type=file]").set_input_files(video)
    button(page, "Add").click()
    expect(page.locator("#uploads")).to_contain_text("Tracking 0%")
    may_go_on.set()
    button(page, "Open back door").click()
    expect(page.locator("video")).to_have_js_property("videoWidth", 576)
    expect(page.locator(".card.match")).to_have_count(3)
