"""What trackers really produce, all the way to results, pictures and the server's answers."""

import io
import json
from urllib.parse import urlsplit

import av
import pytest
from PIL import Image
from starlette.datastructures import QueryParams

import viref_jax
from viref_jax.main import main
from viref_jax.web import parameters
from viref_jax.web.answers import Answers
from viref_jax.web.media import Media
from viref_jax.web.parameters import Question
from viref_jax.web.served import ServedIndex

SENTENCE = "a person following another person"
WALKING = [(frame, id_, 50 * id_ + 4 * frame, 100, 16, 40) for frame in range(20) for id_ in (1, 2)]
DIRT = [(3, -1, 5, 5, 9, 9), (4, 9, "nan", 1, 2, 3), (5, 9, 900, 900, 5, 5), (6, 9, 5, 5, 0, 0), (20, 1, 9, 9, 9, 9)]


@pytest.fixture
def video(tmp_path):
    with av.open(tmp_path / "gate.mkv", "w") as container:
        stream = container.add_stream("ffv1", rate=10, width=320, height=180)
        for _ in range(20):
            container.mux(stream.encode(av.VideoFrame.from_image(Image.new("RGB", (320, 180), "green"))))
        container.mux(stream.encode())
    return tmp_path / "gate.mkv"


@pytest.fixture
def run(tmp_path, video, capsys):
    def run(rows, *words, status=0):
        tracks = tmp_path / "gate.csv"
        tracks.write_text("frame,id,x,y,w,h\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
        source = ["--tracks", tracks, "--video", video, "--label", "person", "--appearance", "none", "--json"]
        assert main(list(map(str, [*words, *source]))) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out)

    return run


def test_untidy_tracks_give_the_clean_result(run):
    clean = run(WALKING, "search", SENTENCE)
    assert len(clean) == 2
    assert run([*DIRT, *WALKING[::-1], *WALKING[:3]], "search", SENTENCE) == clean
    assert run([(frame + 1, *rest) for frame, *rest in WALKING], "search", SENTENCE) == clean
    large = [(frame, id_, *(4 * side for side in box)) for frame, id_, *box in WALKING]
    assert "--track-size" in run(large, "search", SENTENCE, status=1)
    assert run(large, "search", SENTENCE, "--track-size", "1280x720") == clean


@pytest.mark.parametrize(
    ("rows", "pairs"),
    [(WALKING[:2], 2), (WALKING[-2:], 2), ([WALKING[0], WALKING[-1]], 0)],
    ids=["first frame", "last frame", "never together"],
)
def test_one_frame_tracks_are_found_described_and_shown(run, tmp_path, rows, pairs):
    run(rows, "index", "--out", tmp_path / "index")
    served = ServedIndex(viref_jax.load(), tmp_path / "index")
    answers = Answers(served)
    found = answers.search(Question("a person and a person"), 9)["results"]
    said = answers.describe("gate", 1, None, 1)["results"]
    assert len(found) == pairs
    assert not any(result["good"] for result in answers.search(Question(SENTENCE), 9)["results"])
    for result in (*found[:1], *said):
        span = parameters.span(QueryParams(urlsplit(result["clip"]).query), marked=True)
        assert {track["id"] for track in answers.tracks(span)["tracks"] if any(track["boxes"])} == {1, 1 + bool(pairs)}
        assert Image.open(io.BytesIO(Media(served).thumbnail(span))).size == (480, 270)


def test_an_object_in_a_gap_of_its_track_is_no_good_match(run):
    rows = [WALKING[0], WALKING[-2], *(row for row in WALKING if row[1] == 2 and row[0] in (9, 10))]
    assert run(rows, "search", "a person near a person") == []


def test_a_cut_off_video_leaves_no_index(run, video, tmp_path):
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    assert "cut off" in run(WALKING, "index", "--out", tmp_path / "index", status=1)
    assert not (tmp_path / "index" / "index.json").exists()


def test_a_video_that_has_gone_is_named(run, video, tmp_path, capsys):
    run(WALKING, "index", "--out", tmp_path / "index")
    video.unlink()
    assert main(["search", SENTENCE, f"--index={tmp_path / 'index'}", "--top=1", f"--pictures={tmp_path}"]) == 0
    assert "gate.mkv: this video has gone" in capsys.readouterr().err
    assert len(list(tmp_path.glob("*.png"))) == 1
