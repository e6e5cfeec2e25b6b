import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.tracks.tracking.stage import RED, Block
from tests.tracks.tracking.stage import film as film_blocks
from tests.web.footage import FOLLOWING, WALKERS, still, write_rows
from viref_jax.tracks import zones
from viref_jax.web import uploads

YARD = {"zones": {"yard": [[190, 10], [280, 10], [280, 70], [190, 70]]}, "lines": {}}


def finished(site):
    while any(one["state"] in ("waiting", "working") for one in site.client.get("api/uploads").json()["uploads"]):
        time.sleep(0.05)
    return site.client.get("api/uploads").json()["uploads"]


def test_an_uploads_name_is_no_path_and_replaces_no_video(site, film):
    site.add("gate", WALKERS)
    video = film.write(site.folder / "sent" / "a.mp4").read_bytes()
    tracks = write_rows(site.folder / "sent" / "a.csv", still(7, (5, 5, 9, 20))).read_bytes()
    files = {"video": ("../../gate.MP4", video), "tracks": ("../boxes.csv", tracks)}
    assert site.client.post("api/uploads", files=files).status_code == 202
    assert [(one["name"], one["state"]) for one in finished(site)] == [("gate (2)", "done")]
    videos = site.client.get("api/videos").json()["videos"]
    assert [(one["name"], one["tracks"], one["has_video"]) for one in videos] == [
        ("gate", 3, False),
        ("gate (2)", 1, True),
    ]
    assert sorted(file.name for file in site.index.glob("uploads/*/*")) == ["upload.csv", "upload.mp4"]


def test_a_bad_upload_is_named_and_leaves_nothing(site, film):
    site.add("gate", WALKERS)
    for name, cause in (("notes.pdf", "must end in"), ("yard.mp4", "yard.mp4: this is no video")):
        refusal = site.client.post("api/uploads", files={"video": (name, b"words")})
        assert refusal.status_code == 400 and cause in refusal.json()["error"]
    files = {"video": ("yard.mp4", film.write(site.folder / "a.mp4").read_bytes()), "tracks": ("boxes.csv", b"words")}
    site.client.post("api/uploads", files=files)
    (upload,) = finished(site)
    assert upload["state"] == "failed" and upload["error"].startswith("boxes.csv")
    assert not list(site.index.glob("uploads/*"))


def test_a_video_in_which_nothing_is_found_can_still_be_watched(site, detector):
    site.add("gate", WALKERS)
    site.client.post("api/uploads", files={"video": ("a.mp4", film_blocks(site.folder / "a.mp4", [], 1).read_bytes())})
    assert finished(site)[0]["state"] == "done"
    assert site.client.get("api/video?video=a").json()["objects"] == []
    for route in ("poster?video=a", "segment?video=a", "tracks?video=a&start=0&end=10", "search?q=a+car&video=a"):
        assert site.client.get(f"api/{route}").status_code == 200


def test_twenty_clients_get_their_own_answers_while_a_video_is_added(site, detector, monkeypatch):
    site.add("gate", WALKERS)
    may_go_on, detect = threading.Event(), detector.detect
    monkeypatch.setattr(detector, "detect", lambda images: may_go_on.wait() and detect(images))
    video = film_blocks(site.folder / "yard.mp4", [Block(RED, [(0, 100, 200), (3, 200, 200)])], 3)
    site.client.post("api/uploads", files={"video": ("yard.mp4", video.read_bytes())})

    def visit(number):
        state = "working"
        while state in ("waiting", "working"):  # the last round is on the new index
            state = site.client.get("api/uploads").json()["uploads"][0]["state"]
            found = site.client.get("api/search", params={"q": FOLLOWING, "video": "gate", "top": 1 + number % 2})
            moment = {"video": "gate", "main": 1 + number % 2, "start": number / 10, "end": number / 10 + 0.2}
            shown = [site.client.get(f"api/{route}", params=moment) for route in ("thumbnail", "tracks", "actions")]
            assert [response.status_code for response in (found, *shown)] == [200] * 4
            assert (len(found.json()["results"]), shown[1].json()["start_s"]) == (1 + number % 2, number / 10)
            may_go_on.set()
        return state

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(visit, range(20))) == ["done"] * 20
    assert site.client.get("api/search", params={"q": "a person walking", "video": "yard"}).json()["matches"] == 1


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"{", "JSON object"), (b'"gate.json"', "JSON object"), (b'{"zones": {"a": [[1, 2], [9, 9]]}}', "at least 3")],
)
def test_bad_zones_leave_the_old_ones(site, body, cause):
    site.add("gate", WALKERS)
    assert site.client.put("api/zones?video=gate", json=YARD).json() == YARD
    assert cause in site.client.put("api/zones?video=gate", content=body).json()["error"]
    assert site.client.get("api/video?video=gate").json()["zones"] == YARD


@pytest.mark.parametrize(("method", "route"), [("PUT", "api/zones?video=gate"), ("POST", "api/uploads")])
def test_a_write_must_come_from_the_page_and_be_small(site, monkeypatch, method, route):
    site.add("gate", WALKERS)
    before = (site.index / "index.json").read_bytes()
    for origin in ("http://example.test", "http://127.0.0.1:1", "null", ""):
        assert site.client.request(method, route, json=YARD, headers={"Origin": origin}).status_code == 403
    assert site.client.request(method, route, content=iter([b"{}"])).status_code == 411
    for module in (zones, uploads):
        monkeypatch.setattr(module, "MAX_BYTES", 20)
    assert site.client.request(method, route, json=YARD).status_code == 413
    assert (site.index / "index.json").read_bytes() == before


def test_a_server_that_is_not_writable_refuses_its_own_page(read_only_site):
    read_only_site.add("gate", WALKERS)
    client = read_only_site.client
    assert not client.get("api/videos").json()["writable"]
    assert client.put("api/zones?video=gate", json=YARD).status_code == client.post("api/uploads").status_code == 403
