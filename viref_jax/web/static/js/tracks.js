// The boxes of one video, fetched a few seconds at a time.

import { fetchJson, route } from "./server.js";

const SECONDS = 10; // of each request
const KEPT = 12; // answers

export class Tracks {
  #answers = new Map(); // by number; null until it arrives

  constructor(video, signal, on) {
    Object.assign(this, { video, signal, on });
  }

  /** Each object's id and box at this time. If they are not here yet, `on.load()` is called when they are. */
  at(time) {
    const number = Math.floor(time / SECONDS);
    for (const one of [number, number + 1]) this.#fetch(one);
    const answer = this.#answers.get(number);
    if (!answer) return [];
    const position = (time - answer.times[0]) / (answer.times[1] - answer.times[0]);
    const [tick, part] = [Math.floor(position), position % 1];
    return answer.tracks.flatMap(({ id, label, boxes }) => {
      const nearest = boxes[Math.round(position)];
      if (!nearest) return [];
      const [before, after] = [boxes[tick] ?? nearest, boxes[tick + 1] ?? nearest];
      return [{ id: String(id), label, box: before.map((side, n) => side + (after[n] - side) * part) }];
    });
  }

  async #fetch(number) {
    const start = number * SECONDS;
    if (this.#answers.has(number) || start > this.video.tracks_end_s) return;
    this.#answers.set(number, null);
    const [farthest] = [...this.#answers.keys()].sort((a, b) => Math.abs(b - number) - Math.abs(a - number));
    if (this.#answers.size > KEPT) this.#answers.delete(farthest);
    try {
      const address = route("tracks", { video: this.video.name, start, end: start + SECONDS });
      this.#answers.set(number, await fetchJson(address, { signal: this.signal }));
      this.on.load();
    } catch (error) {
      if (!this.signal.aborted) this.on.fault(error);
    }
  }
}
