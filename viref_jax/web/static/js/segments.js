// Feeds a <video> element with segments that the server cuts, so that any codec plays as one whole video.

import { once } from "./dom.js";
import { fetchBytes, route } from "./server.js";

const AHEAD = 4; // segments
const KEPT = 15; // segments to either side

/** Runs until `signal` aborts, and throws if a segment cannot be had. */
export async function feed(media, video, signal) {
  const { seconds, type } = video.segments;
  const Source = window.MediaSource ?? window.ManagedMediaSource; // an iPhone has only the second
  if (!Source?.isTypeSupported(type)) throw new Error("This browser cannot play H.264 video.");
  const source = new Source();
  const address = URL.createObjectURL(source);
  media.src = address;
  await once(source, "sourceopen");
  URL.revokeObjectURL(address);
  signal.throwIfAborted();
  source.duration = video.duration_s;

  const buffer = source.addSourceBuffer(type);
  const halfFrame = 0.5 / video.fps;
  const last = Math.floor((video.duration_s - halfFrame) / seconds);
  const held = new Set();
  const change = async (begin) => {
    begin();
    await once(buffer, "updateend");
    signal.throwIfAborted();
  };
  let wake = () => {};
  for (const name of ["seeking", "timeupdate"]) media.addEventListener(name, () => wake(), { signal });

  while (!signal.aborted) {
    const current = Math.min(Math.floor(media.currentTime / seconds), last);
    const wanted = Array.from({ length: AHEAD + 1 }, (_, step) => Math.min(current + step, last));
    const number = wanted.find((one) => !held.has(one));
    if (number === undefined) {
      // Until it is told that nothing follows, a decoder holds back the last frames.
      if (wanted.includes(last) && source.readyState === "open") source.endOfStream();
      await new Promise((resolve) => (wake = resolve));
      continue;
    }
    const bytes = await fetchBytes(route("segment", { video: video.name, number }), { signal });
    for (const far of [...held].filter((one) => Math.abs(one - current) > KEPT)) {
      await change(() => buffer.remove(Math.max(far * seconds - halfFrame, 0), (far + 1) * seconds - halfFrame));
      held.delete(far);
    }
    buffer.timestampOffset = number * seconds;
    await change(() => buffer.appendBuffer(bytes));
    held.add(number);
  }
}
