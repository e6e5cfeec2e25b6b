"""The track files of the archive of inputs that used to be misread."""

import pytest

from tests.conftest import unpack
from viref_jax.errors import InputError


def test_the_faults_archive(real_data, tmp_path_factory, read, listed):
    folder = unpack(real_data, "faults", tmp_path_factory)

    def scene(name, **options):
        return read(folder / name, **options or {"size": (640, 360)})

    clean = listed(scene("follow.csv"))
    for name in ("class-in-column-7.txt", "stanford-drone.txt", "ignore-regions"):
        assert listed(scene(name)) == clean, name
    assert listed(scene("cvat-project-size.xml", size=None)) == clean
    assert listed(scene("corners-as-size.txt"))[1] == clean[1]
    assert listed(scene("one-line.json"))[1][5] == clean[1][5]
    assert listed(scene("file-per-frame"))[1][59] == pytest.approx(clean[1][59], abs=0.01)

    offset = scene("cvat-project-offset.xml", size=None)
    assert (offset.width, offset.tracks[0].frames[0]) == (160, 0)
    assert scene("empty-frame-0.csv").tracks[0].frames[0] == 1
    assert listed(scene("one-stray-fraction.csv"))[1][0] == [408, 38, 471, 70]

    video = folder / "gate.mp4"
    for name in ("cvat-mot-step5", "every-third-frame"):
        with pytest.raises(InputError, match="--frame-step"):
            scene(name, video=video)
    assert listed(scene("every-third-frame", video=video, frame_step=3))[1][29] == pytest.approx(clean[1][29], abs=0.01)

    restarted = scene("ids-used-again.csv").tracks
    assert len(restarted) == 24
    assert all((track.frames < 300).all() for track in restarted if isinstance(track.id, int))
