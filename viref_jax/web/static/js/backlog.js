// Requests for the cards that are in view. Made all at once, they would take the player's connections and processors.

import { $ } from "./dom.js";
import * as player from "./player.js";

const AT_ONCE = 2;
const PATIENCE = 1500; // milliseconds that a job waits for the player, which may never load if it cannot autoplay
const POLL = 25; // milliseconds

const jobs = new WeakMap(); // by element
const inView = new Set(); // the elements whose job has not begun
let running = 0;

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) inView[isIntersecting ? "add" : "delete"](target);
    for (let free = AT_ONCE - running; free > 0; free--) work();
  },
  { root: $("browser"), rootMargin: "200px" },
);

/** Runs `job` once, when `target` is in or near view. A `last` job waits for the others. */
export function add(target, job, { last = false } = {}) {
  jobs.set(target, { job, last });
  observer.observe(target);
}

export async function yieldToPlayer() {
  for (let waited = 0; waited < PATIENCE && player.isWaiting(); waited += POLL)
    await new Promise((resolve) => setTimeout(resolve, POLL));
}

async function work() {
  running++;
  while (inView.size) {
    await yieldToPlayer();
    const waiting = [...inView];
    const target = waiting.find((one) => !jobs.get(one).last) ?? waiting[0];
    if (!target) break;
    inView.delete(target);
    observer.unobserve(target);
    if (target.isConnected) await jobs.get(target).job().catch(() => {}); // the player says what is wrong with a video
  }
  running--;
}
