"""Times the search page from a click on a result to moving pictures, in headless Chromium. See docs/speed.md.

    python -m tools.benchmarks.click --tracks gt.txt --video vtest.avi [--against CHECKOUT] [--only NAME ...]

It plays the video as it is given, and copies of it in H.264. Each click has a new server and a new page, so nothing is
left from another. It comes --pause seconds after the list is shown, whatever is loading then. The clock stops when
the second frame of the result is on the screen.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.parse import urlencode

import av
from playwright.sync_api import Browser, sync_playwright

from tools.benchmarks.load_server import serving
from viref_jax.tracks.scene import Scene
from viref_jax.tracks.source import Source, find_recordings
from viref_jax.video.frames import probe, read_frames

SENTENCE = "a person walking past another person"

_CARDS = "#groups .card, #results button"  # of this page, and of release 0.1.0's
_QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
# A frame is the result's once the video has begun to seek, was emptied or was replaced. It then watches 2 s for stalls.
_WATCH = """() => {
  window.timing = new Promise((resolve) => addEventListener("click", ({ timeStamp: clicked }) => {
    const shown = [];
    let [video, hasLeft, request] = [document.querySelector("video"), false, 0];
    for (const name of ["seeking", "emptied"]) video.addEventListener(name, () => (hasLeft = true));
    const follow = (now, { mediaTime, expectedDisplayTime }) => {
      if (hasLeft && !video.seeking && mediaTime !== shown.at(-1)?.mediaTime)
        shown.push({ mediaTime, at: (Math.max(now, expectedDisplayTime) - clicked) / 1000 });
      if (shown.length < 2 || (shown.at(-1).at < shown[1].at + 2 && !video.paused))
        return (request = video.requestVideoFrameCallback(follow));
      const gaps = shown.slice(2).map((frame, n) => frame.at - shown[n + 1].at);
      resolve([shown[0].at, shown[1].at, Math.max(0, ...gaps)]);
    };
    request = video.requestVideoFrameCallback(follow);
    new MutationObserver(() => {
      if (video.isConnected) return;
      video.cancelVideoFrameCallback(request);
      [video, hasLeft] = [document.querySelector("video"), true];
      request = video.requestVideoFrameCallback(follow);
    }).observe(video.parentNode, { childList: true });
    setTimeout(resolve, 60000, null);
  }, { capture: true, once: true }));
}"""


class Copy(NamedTuple):
    suffix: str
    size: tuple[int, int] | None = None
    fps: int | None = None


# Browsers play MP4, and not the transport streams that recorders write.
_COPIES = {
    "mp4": Copy(".mp4"),
    "1080p-mp4": Copy(".mp4", (1920, 1080), 25),
    "1080p-ts": Copy(".ts", (1920, 1080), 25),
}


class Timing(NamedTuple):
    first_frame: float  # seconds after the click
    moving: float
    longest_gap: float  # between the frames of the next two seconds


def write_copy(video: Path, out: Path, size: tuple[int, int], fps: int) -> None:
    """With x264's usual keyframes, up to 250 frames apart."""
    with av.open(out, "w") as container:
        stream = container.add_stream("h264", rate=fps, width=size[0], height=size[1], options={"preset": "veryfast"})
        for _, pixels in read_frames(video, range(probe(video).frames)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())


def write_footage(scene: Scene, video: Path, name: str, folder: Path) -> tuple[Path, Path]:
    """The tracks and the video of one source."""
    size, tracks = (scene.width, scene.height), folder / f"{name}.csv"
    if copy := _COPIES.get(name):
        size, original, video = copy.size or size, video, tracks.with_suffix(copy.suffix)
        if not tracks.exists():
            write_copy(original, video, size, copy.fps or round(scene.fps))
    rows = ["frame,id,x,y,w,h,class"]
    for track in scene.tracks:
        boxes = track.boxes * ([size[0] / scene.width, size[1] / scene.height] * 2)
        for frame, (left, top, right, bottom) in zip(track.frames, boxes, strict=True):
            rows.append(f"{frame},{track.id},{left:.1f},{top:.1f},{right - left:.1f},{bottom - top:.1f},{track.label}")
    tracks.write_text("\n".join(rows))
    return tracks, video


def write_index(checkout: Path, tracks: Path, video: Path, index: Path) -> None:
    words = "index", "--tracks", tracks, "--video", video, "--appearance", "none", "--out", index
    if not index.exists():
        subprocess.run([sys.executable, "-m", "viref_jax.main", *words], cwd=checkout, check=True, stdout=sys.stderr)


def time_click(browser: Browser, checkout: Path, index: Path, rank: int, options: argparse.Namespace) -> Timing:
    with serving(index, checkout) as (_, client), browser.new_page(viewport={"width": 1280, "height": 720}) as page:
        page.goto(f"{client.base_url}?{urlencode({'q': SENTENCE})}")
        card = page.locator(_CARDS).nth(rank - 1)
        card.scroll_into_view_if_needed()
        page.wait_for_timeout(1000 * options.pause)
        page.evaluate(_WATCH)
        if options.hover:
            card.hover()
            page.wait_for_timeout(1000 * options.hover)
        card.click()
        if not (seconds := page.evaluate("window.timing")):
            sys.exit(f"{index}: result {rank} did not play")
        if options.keep:
            page.screenshot(path=f"{index}-{rank}.png")
        return Timing(*seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tracks", type=Path, required=True)
    parser.add_argument("--video", type=Path, required=True, help="of people who walk past each other")
    parser.add_argument("--only", nargs="+", choices=("given", *_COPIES), default=("given", *_COPIES))
    parser.add_argument("--against", type=Path, help="a checkout of another release, to time beside this one")
    parser.add_argument("--ranks", type=int, nargs="+", default=(2, 4, 6, 8, 10), help="the results to click")
    parser.add_argument("--pause", type=float, default=3.0, help="seconds to read the list (default: 3)")
    parser.add_argument("--hover", type=float, default=0.0, help="seconds that the pointer rests on the result first")
    parser.add_argument("--keep", type=Path, help="keep inputs, indexes and screenshots here, and use them again")
    options = parser.parse_args()

    checkouts = [Path(__file__).resolve().parents[2], *([options.against.resolve()] if options.against else [])]
    scene = find_recordings(Source(options.tracks, options.video, label="person"))[0].read()
    with tempfile.TemporaryDirectory() as temporary, sync_playwright() as playwright:
        scratch = (options.keep or Path(temporary)).resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET.split())
        print(f"{'source':12}{'checkout':16}first frame, s   moving, s  slowest, s  longest gap, s  each click")
        for name in options.only:
            footage = write_footage(scene, options.video.resolve(), name, scratch)
            timings: dict[Path, list[Timing]] = {checkout: [] for checkout in checkouts}
            for rank in options.ranks:
                for number, checkout in enumerate(checkouts):
                    write_index(checkout, *footage, index := scratch / f"{name}-{number}")
                    timings[checkout].append(time_click(browser, checkout, index, rank, options))
            for checkout, clicks in timings.items():
                first, moving, gaps = zip(*clicks, strict=True)
                figures = f"{median(first):14.3f}{median(moving):12.3f}{max(moving):12.3f}{max(gaps):16.3f}"
                each = " ".join(f"{seconds:.2f}" for seconds in moving)
                print(f"{name:12}{checkout.name:16}{figures}  {each}", flush=True)


if __name__ == "__main__":
    main()
