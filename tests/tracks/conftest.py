import pytest

from viref_jax.tracks.source import Source, find_recordings


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def read():
    """The one scene at a path: 640x480 at 10 fps, unless a video or other options say otherwise."""

    def read(path, **options):
        defaults = {} if "video" in options else {"fps": 10, "size": (640, 480)}
        (recording,) = find_recordings(Source(path, **defaults | options))
        return recording.read()

    return read


@pytest.fixture(scope="session")
def listed():
    """A scene as {id: {frame: [left, top, right, bottom]}}."""
    return lambda scene: {
        track.id: dict(zip(track.frames.tolist(), track.boxes.astype(float).round(3).tolist(), strict=True))
        for track in scene.tracks
    }
