// Gets a moment ready before it is asked for. To seek, a decoder starts at the keyframe before, which may be far back.
// The server cuts segments ahead; for a file that plays as it is, a spare <video> element seeks ahead.

import { $, once } from "./dom.js";
import { videoNamed } from "./holdings.js";
import { middleOfFrame, release } from "./playback.js";
import { fetchJson, route } from "./server.js";

const OPENING = 2; // seconds that the server prepares
const SPARES = 3; // each may hold a decoder, and one of the browser's six connections

const spares = new Map(); // oldest first
let takes = 0;

const keyOf = (name, time) => JSON.stringify([videoNamed(name), time]); // it changes with the video's file

export const prepare = (name, time, signal) =>
  fetchJson(route("prepare", { video: name, start: time, end: time + OPENING }), { signal });

/** Ends when the moment is ready, or cannot be. */
export async function cue(name, time, signal) {
  const [key, takesBefore] = [keyOf(name, time), takes];
  const answer = await prepare(name, time, signal).catch(() => null);
  if (!answer?.direct || !videoNamed(name) || takes !== takesBefore) return;
  const isNew = !spares.has(key);
  const spare = spares.get(key) ?? Object.assign(document.createElement("video"), { muted: true });
  spares.delete(key);
  spares.set(key, spare);
  if (!isNew) return;
  for (const old of [...spares.keys()].slice(0, -SPARES)) release(remove(old));
  for (const attribute of $("stage").querySelector("video").attributes)
    if (attribute.name !== "src") spare.setAttribute(attribute.name, attribute.value);
  spare.preload = "metadata";
  spare.src = route("source", { video: name });
  spare.currentTime = middleOfFrame(time, videoNamed(name).fps);
  await Promise.race(["seeked", "error", "emptied"].map((event) => once(spare, event)));
}

/** The element that waits at this moment, if there is one. */
export function take(name, time) {
  takes++;
  const spare = remove(keyOf(name, time));
  const isBroken = spare && (spare.error || (spare.readyState && !spare.videoWidth));
  return isBroken ? release(spare) : spare;
}

/** Frees all spare elements. A browser's tabs share its connections. */
export function clear() {
  takes++;
  for (const key of [...spares.keys()]) release(remove(key));
}

document.addEventListener("visibilitychange", () => document.hidden && clear());

function remove(key) {
  const spare = spares.get(key);
  spares.delete(key);
  return spare;
}
