// The picture with its boxes, and the controls under it.

import * as boxes from "./boxes.js";
import { $, percent, report } from "./dom.js";
import { refresh } from "./holdings.js";
import { Playback } from "./playback.js";
import { latestOnly } from "./server.js";
import * as standby from "./standby.js";
import { clock } from "./text.js";
import { Tracks } from "./tracks.js";

const AROUND = 1; // seconds that are played before and after an event
const SKIP = 5; // seconds

const nextSignal = latestOnly();
let playback = null;
let tracks = null;
let event = null; // {objects, start_s, end_s}; the times are absent where only objects are marked
let selected = null;
let hasFailed = false;
let restListener = () => {};

export const time = () => playback?.time ?? 0;

export const isWaiting = () => Boolean(playback?.isWaiting) && !hasFailed;

const startOf = ({ start_s }) => Math.max(start_s - AROUND, 0);

/** For a result that may be played. */
export const prepare = (result) => standby.prepare(result.video, startOf(result));

/** For one of the few results that are likely to be played next. */
export const cue = (result, signal) => standby.cue(result.video, startOf(result), signal);

export const pause = () => playback?.pause();

/** `listener` gets the time of the frame that the player rests on, or null while it plays. */
export const onRest = (listener) => (restListener = listener);

/** A `spare` element, which waits at its own moment, takes the place of the one on the stage. */
export function load(video, at = 0, spare = undefined) {
  unload();
  if (spare) $("stage").querySelector("video").replaceWith(Object.assign(spare, { preload: "auto" }));
  const signal = nextSignal();
  $("screen").style.setProperty("--shape", video.width / video.height);
  $("stage").classList.toggle("drawn", !video.has_video);
  $("no-video").hidden = video.has_video;
  $("length").textContent = ` / ${clock(video.duration_s, 0)}`;
  boxes.reset(video);
  const fault = (error) => {
    hasFailed = true;
    pause();
    report($("player-notice"), error, retry);
    showState();
    refresh(); // the video may have gone
  };
  tracks = new Tracks(video, signal, { load: drawBoxes, fault });
  playback = new Playback($("stage").querySelector("video"), video, signal, {
    frame: showFrame,
    state: showState,
    fault,
  });
  playback.speed = Number($("speed").value);
  $("position").max = playback.lastFrame;
  if (!spare) playback.seek(at);
}

export function unload() {
  nextSignal();
  playback = tracks = null;
  hasFailed = false;
  boxes.reset(null);
  $("player-notice").replaceChildren();
  showState();
}

/** Marks an event, or nothing. It plays the event, unless `at` gives a moment to stay on. */
export function showEvent(newEvent, at) {
  event = newEvent;
  const hasTimes = event?.start_s !== undefined;
  $("event-span").hidden = $("replay").hidden = !hasTimes;
  if (hasTimes) {
    $("event-span").style.left = percent(event.start_s / playback.video.duration_s);
    $("event-span").style.width = percent((event.end_s - event.start_s) / playback.video.duration_s);
  }
  if (at === undefined) return hasTimes ? replay() : playback.play();
  pause();
  playback.seek(at);
}

export function select(id) {
  selected = id;
  drawBoxes();
}

function replay() {
  const spare = standby.take(playback.video.name, startOf(event));
  if (spare || hasFailed) load(playback.video, 0, spare);
  if (!spare) playback.seek(startOf(event));
  playback.play(event.end_s + AROUND);
  tracks.at(playback.time); // so that the boxes arrive with the first frame
}

function retry() {
  load(playback.video, playback.time);
  playback.play();
}

function showFrame() {
  drawBoxes();
  showState();
}

function drawBoxes() {
  if (playback) boxes.draw(tracks.at(playback.time), event?.objects.map(String) ?? [], selected);
}

function showState() {
  const action = playback?.isPlaying ? "Pause" : "Play";
  if ($("toggle").ariaLabel !== action) {
    $("toggle").ariaLabel = action;
    $("toggle").querySelector("use").setAttribute("href", `#i-${action.toLowerCase()}`);
  }
  $("stage").classList.toggle("waiting", isWaiting());
  if (!playback) return;
  $("position").value = playback.frame;
  $("clock").textContent = clock(playback.time, 2);
  $("position").ariaValueText = clock(playback.time, 0);
  restListener(playback.isPlaying ? null : playback.time);
}

function goToFrame(frame) {
  pause();
  playback.seekFrame(frame);
}

const actions = {
  toggle: () => (hasFailed ? retry() : playback.isPlaying ? pause() : playback.play()),
  "frame-back": () => goToFrame(playback.frame - 1),
  "frame-on": () => goToFrame(playback.frame + 1),
  "skip-back": () => playback.seek(playback.time - SKIP),
  "skip-on": () => playback.seek(playback.time + SKIP),
  replay,
  "show-boxes": () => ($("show-boxes").ariaPressed = String(!$("stage").classList.toggle("bare"))),
  full: () => (document.fullscreenElement ? document.exitFullscreen() : $("player").requestFullscreen()),
};
for (const [id, action] of Object.entries(actions)) $(id).onclick = () => playback && action();
$("position").oninput = () => {
  const frame = Number($("position").value);
  if (playback) goToFrame(frame);
};
$("speed").onchange = () => playback && (playback.speed = Number($("speed").value));
$("full").hidden = !document.fullscreenEnabled;
