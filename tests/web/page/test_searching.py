import re

from playwright.sync_api import expect

from tests.web.footage import CAR_ID, FOLLOWING, WALKERS, cars_in_turn
from tests.web.page.actions import PHONE, PHONE_SIDEWAYS, button, click_picture, search

# The lowest contrast of any visible text with the colour behind it, as WCAG 2 defines it.
LOWEST_CONTRAST = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (value) => (value <= 10.31 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (node) => {
    const colour = channels(getComputedStyle(node).backgroundColor);
    return colour.length === 3 ? colour : behind(node.parentElement);
  };
  const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
  const ratios = [...document.querySelectorAll("body *")].filter((node) => hasText(node) && node.checkVisibility())
    .map((node) => light(channels(getComputedStyle(node).color)) / light(behind(node)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


def test_results_are_counted_scrolled_filtered_and_exported(site, visit):
    site.add("lot", cars_in_turn(30))
    site.add("gate", WALKERS)
    page = visit(q="a car")
    cards = page.locator(".card.match")
    expect(page.locator("#headline")).to_contain_text("31 matches")
    expect(cards).to_have_count(24)
    cards.last.scroll_into_view_if_needed()
    expect(cards).to_have_count(31)

    page.locator("#filter-video").select_option("gate")
    expect(cards).to_have_count(1)
    assert site.client.get(page.get_by_role("link", name="CSV").get_attribute("href")).text.count("\n") == 2

    button(page, "Clear").click()
    expect(page.locator(".lane")).to_have_count(2)
    page.locator(".lane").first.click()  # the 4.4 seconds around 0:44.5, in which two cars are there
    expect(cards).to_have_count(2)
    expect(page.locator("[name=from]")).to_have_value(re.compile(r"0:4[12]"))


def test_verdicts_are_apart_in_order_and_readable(site, visit):
    site.add("gate", WALKERS)
    site.add("no classes", [(*row[:-1], "") for row in WALKERS])
    page = visit(q=FOLLOWING)
    expect(page.locator("#headline")).to_have_text(re.compile("1 match.*1 possible match"))
    expect(page.locator(".group h2")).to_contain_text(["Matches", "Possible matches", "Near misses"])
    expect(page.locator(".card.match")).to_contain_text(re.compile(r"\d+% confidence.*person 1.*person 2.*m behind"))
    expect(page.locator("#reading")).to_contain_text(f"Understood as {FOLLOWING}")
    for verdict, check in (("Match", "Holds"), ("Possible match", "Not checked"), ("Near miss", "Fails")):
        expect(page.locator("#playing .badge")).to_contain_text(verdict)
        expect(page.locator("#checks")).to_contain_text(check)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(LOWEST_CONTRAST) >= 4.5
        button(page, "Next result").click()

    # Focus is a ring, which a selected card does not have.
    page.locator(".card.match").focus()
    page.keyboard.press("Tab")
    expect(page.locator(".card.possible")).to_have_css("outline-style", "solid")
    expect(page.locator(".card[aria-current]")).to_have_css("outline-style", "none")


def test_no_match_plays_nothing_and_stays_in_sight_on_a_phone(site, visit):
    site.add("VIRAT_S_000201_02_camera_on_the_roof_of_the_car_park_000590_000623", cars_in_turn(8))
    page = visit(q="a car turning left")
    expect(page.locator(".card.miss")).to_have_count(8)
    expect(page.locator("#viewer")).to_be_hidden()
    expect(page.locator(".card").first.get_by_text("_000590_000623", exact=True)).to_be_in_viewport(ratio=1)

    for size in (PHONE, PHONE_SIDEWAYS):
        page = visit(size, q="a car turning left")
        page.locator(".card.miss").nth(7).scroll_into_view_if_needed()
        expect(page.get_by_text("No match")).to_be_in_viewport(ratio=1)
        assert page.get_by_label("What to find").bounding_box()["width"] > 0.7 * size[0]
        assert page.evaluate("document.documentElement.scrollWidth") == size[0]
        page.locator(".card.miss").nth(7).click()
        for part in ("#playing .badge", "#stage", "#controls"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        page.go_back()
        expect(page.locator(".card.miss").nth(7)).to_be_in_viewport()


def test_the_address_restores_a_find_and_a_repeated_search_adds_no_history(site, visit):
    site.add("lot", cars_in_turn(30))
    page = visit(q="a car", video="lot", to="1:25")
    expect(page.locator(".card.match")).to_have_count(24)
    page.locator(".card.match").last.scroll_into_view_if_needed()
    page.locator(".card.match").nth(26).click()
    button(page, "Next frame").click()
    moment, caption = page.locator("#clock").inner_text(), page.locator("#playing").text_content()
    minutes, seconds = moment.split(":")
    expect(page).to_have_url(re.compile(rf"&t={60 * int(minutes) + float(seconds):g}$"))

    page.reload()
    expect(page.locator("#playing")).to_have_text(caption)
    expect(page.locator("#clock")).to_have_text(moment)
    expect(page.locator(".card.match").nth(26)).to_have_attribute("aria-current", "true")
    expect(page.locator("[name=to]")).to_have_value("1:25")

    entries = page.evaluate("history.length")
    search(page, "a car")
    expect(page).to_have_url(re.compile("result=1&"))
    assert page.evaluate("history.length") == entries


def test_markup_stays_text(site, visit, hostile_name):
    site.add(hostile_name, WALKERS)
    page = visit(q="a car <img src=x>")
    expect(page.locator("#playing")).to_contain_text(f"car {CAR_ID}{hostile_name}")
    expect(button(page, f"car {CAR_ID}")).to_be_visible()
    click_picture(page, 235, 38)
    expect(page.locator("#subject")).to_contain_text(f"car {CAR_ID}")
    expect(page.locator("#actions")).to_contain_text("parked")
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_faults_are_put_in_words(site, visit):
    site.add("gate", WALKERS)
    page = visit(q="?")
    expect(page.locator("#search-notice")).to_contain_text("sentence is empty")
    page.route("**/api/search*", lambda route: route.fulfill(status=502, body="<html>Bad gateway"))
    search(page, FOLLOWING)
    expect(page.locator("#search-notice")).to_contain_text("The reply (status 502) was not from viref")
    page.unroute_all()
    button(page, "Try again").click()
    expect(page.locator(".card.match")).to_have_count(1)
