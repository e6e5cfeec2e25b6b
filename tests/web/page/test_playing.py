import re

import pytest
from playwright.sync_api import expect

from tests.web.footage import SHOWS_FRAME, WALKERS, add_film, cars_in_turn, still
from tests.web.page.actions import button, click_picture


def expect_frame(page, number, left):
    page.wait_for_function(SHOWS_FRAME, arg=[number, left])


@pytest.mark.parametrize(
    ("file", "codec", "source"), [("a.mp4", "libx264", "api/source"), ("a.avi", "msmpeg4", "blob:")]
)
def test_any_codec_steps_by_frame_and_plays_to_the_end(site, film, visit, file, codec, source):
    add_film(site, film, file, 25, codec, step=0.5, frames=160)  # a segment begins every 25 frames
    page = visit(play="gate", t=2.96)
    expect_frame(page, 74, 37)
    assert source in page.locator("video").get_attribute("src")
    for key, number in (("ArrowRight", 75), ("ArrowRight", 76), ("ArrowLeft", 75), ("ArrowLeft", 74)):
        page.keyboard.press(key)
        expect_frame(page, number, number / 2)
    page.get_by_label("Position").fill("140")
    button(page, "Play").click()
    expect_frame(page, 159, 72.5)
    expect(button(page, "Play")).to_be_visible()


def test_segments_of_a_slow_video_join(site, film, visit):
    add_film(site, film, "a.avi", 1, "msmpeg4", step=8, frames=10)  # the last segment is one frame
    page = visit(play="gate", t=8)
    expect_frame(page, 8, 64)
    button(page, "Play").click()
    expect_frame(page, 9, 72)


def test_the_next_result_and_the_pointed_one_wait_in_spare_players(site, film, visit):
    video = film.write(site.folder / "a.mp4", frames=200)
    site.add("gate", [(n, n // 40, n % 40, 10, 8, 20, "car") for n in range(200) if n % 40 >= 10], video)
    page = visit()
    page.add_init_script("""
      const create = document.createElement.bind(document);
      window.spares = [];
      document.createElement = (tag) => (tag === "video" ? spares[spares.push(create(tag)) - 1] : create(tag));
    """)
    visit(q="a car")
    found = site.client.get("api/search", params={"q": "a car", "all": 1}).json()["results"]
    for rank in (2, 5):
        card, start = page.locator(".card").nth(rank - 1), max(found[rank - 1]["start_s"] - 1, 0)
        if rank == 5:
            card.hover()
        spare = page.wait_for_function(
            "at => spares.find((one) => one.readyState > 1 && Math.abs(one.currentTime - at) < 0.1 && one.paused)",
            arg=start,
        )
        card.click()
        assert page.wait_for_function("spare => spare === document.querySelector('video') && !spare.paused", arg=spare)
        number = 40 * found[rank - 1]["main"] + 20
        page.get_by_label("Position").fill(str(number))
        expect_frame(page, number, 20)

    waiting = "spares.filter((one) => one.src && !one.isConnected).length"
    for rank in range(1, 5):
        page.locator(".card").nth(rank - 1).hover()
        page.wait_for_function(
            "at => spares.some((one) => one.src && Math.abs(one.currentTime - at) < 0.1)",
            arg=max(found[rank - 1]["start_s"] - 1, 0),
        )
    assert page.evaluate(waiting) == 3
    page.mouse.move(0, 0)
    page.locator("form [name=q]").fill("a bus")
    page.keyboard.press("Enter")
    page.wait_for_function(f"{waiting} === 0")


def test_cards_in_view_get_their_pictures_and_are_prepared_and_others_wait(site, visit):
    site.add("gate", cars_in_turn(24))
    page = visit()
    with page.expect_response("**/api/prepare*"):
        visit(q="a car")
    first, last = page.locator("#groups img").first, page.locator("#groups img").nth(23)
    expect(first).to_have_js_property("naturalWidth", 480)
    assert last.get_attribute("src") is None
    last.scroll_into_view_if_needed()
    expect(last).to_have_js_property("naturalWidth", 480)


def test_a_file_that_the_browser_refuses_is_played_in_segments(site, film, visit):
    add_film(site, film, "a.mp4", 10, "libx264", step=1)
    page = visit()
    page.route("**/api/source*", lambda route: route.fulfill(body="another codec", content_type="video/mp4"))
    expect_frame(visit(play="gate", t=4.2), 42, 42)


def test_at_one_frame_a_second_the_box_stays_on_the_frame(site, film, visit):
    add_film(site, film, "a.mp4", 1, "libx264", step=8, frames=10)
    page = visit(play="gate", t=3)
    button(page, "Play").click()
    page.wait_for_function(
        "() => { const v = document.querySelector('video'); return v.currentTime > 4.5 && !v.pause() }"
    )
    number = int(page.locator("video").evaluate("video => video.currentTime"))
    expect_frame(page, number, 8 * number)


def test_a_click_means_the_object_that_is_seen_there(site, visit):
    near, behind = still("near", (100, 60, 30, 90)), still("behind", (104, 50, 22, 66))
    site.add("gate", [*near, *behind, *still("bus", (180, 40, 130, 100), "bus"), *still(5, (235, 70, 16, 50))])
    page = visit(play="gate", t=1)
    expect(page.locator("#stage")).to_contain_text("No video: tracks only")
    expect(page.get_by_role("button", name="bus bus").get_by_text("bus bus", exact=True).first).to_be_visible()
    for x, y, name in ((115, 105, "near"), (115, 55, "behind"), (243, 95, "5"), (200, 90, "bus"), (103, 145, "near")):
        click_picture(page, x, y)
        expect(page.locator("#subject .id")).to_have_text(name)


def test_a_description_is_of_the_moment_and_the_list_keeps_its_place(site, visit):
    walks_then_stands = [(n, "w", 20 + 4 * min(n, 50), 130, 16, 40, "person") for n in range(120)]
    site.add("gate", [*walks_then_stands, *cars_in_turn(12)])
    page = visit(q="a car")
    card = page.locator(".card.match").nth(11)
    card.click()
    place = page.locator("#browser").evaluate("list => list.scrollTop")
    for frame, x, said, when in ((20, 108, "walking", "0:00"), (100, 228, "standing", "0:0[45]")):
        page.get_by_label("Position").fill(str(frame))
        expect(page.locator("#clock")).to_have_text(f"0:{frame // 10:02}.00")
        expect(button(page, "person w")).to_be_visible()
        click_picture(page, x, 165)
        expect(page.locator("#described-at")).to_have_text(f"At 0:{frame // 10:02}.0")
        expect(page.locator("#descriptions")).to_contain_text(re.compile(rf"{when}\.\d.0:\d\d\.\d[^%]*{said}"))
    expect(card).to_have_attribute("aria-current", "true")
    assert page.locator("#browser").evaluate("list => list.scrollTop") == place > 0


def test_videos_and_objects_are_browsed_by_keyboard_without_a_sentence(site, visit):
    site.add("gate", WALKERS)
    page = visit()
    for target in (
        "#videos .card",
        "#object-list button:has-text('person 1')",
        "#actions button:has-text('following')",
    ):
        page.locator(target).press("Enter")
    expect(page.locator("#playing")).to_contain_text("following person 2")
    expect(button(page, "person 2")).to_have_attribute("data-role", "context")
    page.keyboard.press("f")
    expect(page.locator("#player:fullscreen")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#viewer")).to_be_hidden()


def test_a_failed_segment_says_so_and_offers_play(site, film, visit):
    add_film(site, film, "a.avi", 10, "msmpeg4", step=1)
    page = visit()
    page.route("**/api/segment*", lambda route: route.fulfill(status=400, json={"error": "frame 3 cannot be decoded"}))
    page.locator("#videos .card").click()
    expect(page.locator("#player-notice")).to_contain_text("Frame 3 cannot be decoded")
    page.unroute_all()
    button(page, "Play").click()
    expect(page.locator("#clock")).not_to_have_text("0:00.00")
    expect(page.locator("#player-notice")).to_be_hidden()


def test_a_video_that_goes_and_comes_back_is_followed(site, film, visit):
    video = add_film(site, film, "a.mp4", 10, "libx264", step=1)
    page = visit(play="gate", t=2)
    expect_frame(page, 20, 20)
    video.rename(site.folder / "away.mp4")
    expect(page.locator("#video-notice")).to_contain_text("if it has moved, run")
    expect(page.locator("#videos")).to_contain_text("Video missing")
    (site.folder / "away.mp4").rename(video)
    expect_frame(page, 20, 20)
    expect(page.locator("#video-notice")).to_be_hidden()
