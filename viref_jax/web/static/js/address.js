// The page's address, which holds all that a reload or a shared link must restore.
//
// q, video, from, to       the search
// play, result, marked     the video in the player, the rank of the result, and the ids of its objects
// t, object                the moment in seconds, and the selected object

import { queryString } from "./server.js";

const QUESTION = ["q", "video", "from", "to"];
const VIEW = ["play", "result", "marked", "t", "object"];

export function read() {
  const given = new URLSearchParams(location.search);
  const state = Object.fromEntries([...QUESTION, ...VIEW].map((name) => [name, given.get(name) ?? ""]));
  return { ...state, marked: given.getAll("marked") };
}

export const questionOf = (state) => Object.fromEntries(QUESTION.map((name) => [name, state[name] ?? ""]));

export const sameQuestion = (a, b) => QUESTION.every((name) => (a[name] ?? "") === (b[name] ?? ""));

export function write(state, { newEntry = false } = {}) {
  const query = queryString(state);
  const address = query ? `?${query}` : location.pathname;
  if (newEntry) history.pushState({ opensViewer: Boolean(state.play) }, "", address);
  else history.replaceState(history.state, "", address);
}

export const update = (changes) => write({ ...read(), ...changes });

/** Takes the viewer out of the address. If opening it made an entry in the history, that is undone. */
export function dropView() {
  if (history.state?.opensViewer) history.back();
  else write(questionOf(read()));
}
