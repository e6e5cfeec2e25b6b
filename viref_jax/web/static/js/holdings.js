// What the index holds. It is asked again every few seconds, so the page follows the index and its videos' files.

import { $, report } from "./dom.js";
import { fetchJson, latestOnly, route } from "./server.js";

const INTERVAL = 4000; // milliseconds

const listeners = [];
const nextSignal = latestOnly();
let lastSeen = "";

export let holdings = { videos: [] };
let byName = new Map();

export const videoNamed = (name) => byName.get(name);

export const onChange = (listener) => listeners.push(listener);

export async function refresh() {
  try {
    const answer = await fetchJson(route("videos"), { signal: nextSignal() });
    $("offline").replaceChildren();
    if (JSON.stringify(answer) === lastSeen) return;
    lastSeen = JSON.stringify(answer);
    holdings = answer;
    byName = new Map(answer.videos.map((video) => [video.name, video]));
    for (const listener of listeners) listener();
  } catch (error) {
    report($("offline"), error);
  }
}

export async function watch() {
  if (!document.hidden || !lastSeen) await refresh();
  setTimeout(watch, INTERVAL);
}
