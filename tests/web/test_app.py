import csv
import io
import json
import zipfile

import av
import numpy as np
import pytest
from PIL import Image

import viref_jax
from tests.web.footage import FOLLOWING as SENTENCE
from tests.web.footage import WALKERS, cars_in_turn, still
from viref_jax.main import main
from viref_jax.render.clips import segments
from viref_jax.search.results import as_json
from viref_jax.web import media

MOMENT = {"video": "old", "main": 1, "context": 2, "start": 0.5, "end": 1.5}


def test_the_videos_are_listed(client, hostile_name):
    videos = client.get("api/videos").json()["videos"]
    assert {video["name"]: video["has_video"] for video in videos} == {"old": True, "frames": True, hostile_name: False}
    assert {(video["width"], video["height"], video["fps"], video["tracks"]) for video in videos} == {(320, 180, 10, 3)}


def test_a_search_gives_what_python_gives(client, index):
    sentence = "a person in red walking behind another person"
    answer = client.get("api/search", params={"q": sentence, "top": 4}).json()
    expected = viref_jax.load().search(sentence, index, top=4)
    assert len(expected) == 4
    for result, match in zip(answer["results"], expected, strict=True):
        assert {key: result[key] for key in match._fields} == json.loads(json.dumps(as_json(match)))
    assert answer["unused"] == ["in red"]
    assert (answer["matches"], answer["possible_matches"]) == (0, 3)


def test_every_kind_of_footage_has_a_thumbnail_and_a_clip(client, hostile_name):
    results = client.get("api/search", params={"q": SENTENCE, "top": 100}).json()["results"]
    for name in ("old", "frames", hostile_name):
        result = next(result for result in results if result["video"] == name)
        thumbnail = np.asarray(Image.open(io.BytesIO(client.get(result["thumbnail"]).content)))
        with av.open(io.BytesIO(client.get(result["clip"]).content)) as container:
            assert container.streams.video[0].cctx.name == "h264"
            frame = next(container.decode(video=0)).to_ndarray(format="rgb24")
        for picture in (thumbnail, frame):
            colour = np.median(picture, axis=(0, 1))
            assert colour.max() < 60 if name == hostile_name else abs(colour - (40, 120, 40)).max() < 12


def test_tracks_have_their_boxes_and_lead_to_descriptions(client):
    answer = client.get("api/tracks", params={"video": "old", "start": 1, "end": 4}).json()
    first, _, car = answer["tracks"]
    assert answer["times"][0] == 1
    assert (first["id"], first["boxes"][0], first["boxes"][-1]) == (1, [60, 100, 76, 140], None)
    said = client.get(car["describe"]).json()["results"]
    assert said
    assert all(one["main"] == "<b>&é" and "car" in one["text"] for one in said)


@pytest.mark.parametrize(
    ("route", "query", "cause"),
    [
        ("search", {}, "q is missing"),
        ("search", {"q": " ?"}, "empty"),
        ("search", {"q": "a" * 1001}, "1000 characters"),
        ("search", {"q": "car " * 101}, "100 words"),
        *(("search", {"q": SENTENCE, "top": top}, "from 1 to 100") for top in (0, 101, "²", "9" * 5000, "")),
        ("search", {"q": SENTENCE, "vidoe": "old"}, "no parameter vidoe"),
        ("search", {"q": SENTENCE, "video": "new"}, "no video new"),
        ("search", {"q": SENTENCE, "video": ["old", "frames"]}, "more than once"),
        ("search", {"q": SENTENCE, "offset": -1}, "from 0 to 10000"),
        ("csv", {"q": SENTENCE, "from": "soon"}, "no time"),
        ("segment", {"video": "old", "number": 3}, "ends at 3.0"),
        ("prepare", {"video": "new", "start": 0, "end": 2}, "no video new"),
        ("source", {"video": "old"}, "segments"),
        ("describe", {"video": "old", "main": 9}, "no track 9"),
        ("describe", {"video": "old", "main": 1, "context": 1}, "its own context"),
        ("clip", MOMENT | {"video": "../old.avi"}, "no video"),
        ("clip", MOMENT | {"end": 31}, "30 seconds"),
        ("clip", MOMENT | {"end": "nan"}, "30 seconds"),
        ("clip", MOMENT | {"start": "inf", "end": "inf"}, "30 seconds"),
        ("clip", MOMENT | {"start": -1}, "0 or more"),
        ("thumbnail", MOMENT | {"start": "soon"}, "numbers"),
        ("thumbnail", MOMENT | {"start": 50, "end": 51}, "end at 2.9"),
    ],
)
def test_a_bad_request_names_its_fault(client, route, query, cause):
    response = client.get(f"api/{route}", params=query)
    assert response.status_code == 400
    assert cause in response.json()["error"]


@pytest.mark.parametrize("path", ["index.json", "model/model.json", "%2e%2e/app.py", "api/"])
def test_no_file_is_served_but_the_page(client, path):
    assert client.get(path).status_code == 404


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:8000", 200), ("[::1]:8000", 200), ("example.test", 421), ("127.0.0.1.example.test:8000", 421)],
)
def test_only_our_own_host_names_are_answered(client, host, status):
    response = client.get("api/videos", headers={"Host": host})
    assert response.status_code == status
    assert response.headers["cross-origin-resource-policy"] == "same-origin"


def test_pages_filters_and_the_timeline_agree(site):
    site.add("lot", cars_in_turn(20))
    site.add("gate", WALKERS)

    def search(**query):
        return site.client.get("api/search", params={"q": "a car"} | query).json()

    whole = search(top=21)
    assert whole["matches"] == 21
    assert [result for offset in (0, 7, 14) for result in search(top=7, offset=offset)["results"]] == whole["results"]
    assert [(lane["video"], lane["results"]) for lane in whole["timeline"]] == [("lot", 20), ("gate", 1)]

    narrowed = search(**{"video": "lot", "from": "0:30.5", "to": 34})
    assert {result["main"] for result in narrowed["results"] if result["good"]} == {10, 11}
    # The 60 bins of 58.9 seconds: the cars are there from 30 to 31.9 and from 33 to 34.9.
    assert np.flatnonzero(narrowed["timeline"][0]["matches"]).tolist() == [30, 31, 32, 33, 34, 35]


def test_exports_hold_the_matches_and_keep_text_as_text(site):
    site.add("=gate", WALKERS)
    table = site.client.get("api/csv", params={"q": SENTENCE}).content.decode("utf-8-sig")
    assert [(row["video"], row["objects"]) for row in csv.DictReader(io.StringIO(table))] == [("'=gate", "1 & 2")]
    with zipfile.ZipFile(io.BytesIO(site.client.get("api/clips", params={"q": SENTENCE}).content)) as archive:
        assert archive.namelist() == ["results.csv", "01-_gate-1-2.mp4"]
        with av.open(io.BytesIO(archive.read("01-_gate-1-2.mp4"))) as container:
            assert container.duration / av.time_base == pytest.approx(2.9, abs=0.3)


def test_segments_hold_every_frame_once_and_a_source_is_served_in_ranges(site, film):
    video = film.write(site.folder / "gate.mp4", frames=65)
    site.add("gate", still(1, (5, 5, 9, 20)), video)
    for number in (3, 0, 4, 1, 6, 2, 5):
        segment = site.client.get("api/segment", params={"video": "gate", "number": number})
        with av.open(io.BytesIO(segment.content)) as container:
            numbers = [film.number(frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]
        assert numbers == list(range(10 * number, min(10 * number + 10, 65)))
    part = site.client.get("api/source", params={"video": "gate"}, headers={"Range": "bytes=10-19"})
    assert (part.status_code, part.content) == (206, video.read_bytes()[10:20])


def test_segments_in_a_row_share_a_decoder_and_prepared_ones_need_none(site, film, monkeypatch):
    site.add("gate", still(1, (5, 5, 9, 20)), film.write(site.folder / "gate.avi", frames=65, codec="msmpeg4"))
    site.add("plain", still(1, (5, 5, 9, 20)), film.write(site.folder / "plain.mp4"))
    site.add("bare", WALKERS)
    starts = []
    monkeypatch.setattr(media, "segments", lambda moment: starts.append(moment.start) or segments(moment))
    monkeypatch.setattr(media, "_DECODER_SECONDS", 3)
    for video, start in (("gate", 5.5), ("gate", 50), ("plain", 0), ("bare", 0)):
        span = {"video": video, "start": start, "end": start + 2}
        assert site.client.get("api/prepare", params=span).json() == {"direct": video == "plain"}
    assert starts == [5]
    for number in (0, 1, 2, 3, 4, 5, 6):
        assert site.client.get("api/segment", params={"video": "gate", "number": number}).is_success
    assert starts == [5, 0, 3]


def test_a_video_that_goes_and_comes_back_is_followed(site, film):
    video = film.write(site.folder / "gate.mp4")
    site.add("gate", still(1, (5, 5, 9, 20)), video)

    def state():
        (listed,) = site.client.get("api/videos").json()["videos"]
        return listed["has_video"], listed["message"], site.client.get("api/poster?video=gate").content

    before = state()
    video.rename(site.folder / "away.mp4")
    has_video, message, poster = state()
    assert not has_video and "viref index" in message and poster != before[2]
    assert site.client.get("api/segment?video=gate").json() == {"error": message}
    (site.folder / "away.mp4").rename(video)
    assert state() == before


def test_a_port_in_use_is_named(client, index, capsys):
    assert main(["serve", "--index", str(index), "--port", str(client.base_url.port)]) == 1
    assert "try another --port" in capsys.readouterr().err
