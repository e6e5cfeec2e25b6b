// The player with its caption and details. It shows a result, or a video by itself.

import * as address from "./address.js";
import * as boxes from "./boxes.js";
import { objectsOf } from "./cards.js";
import * as checks from "./checks.js";
import { $, element, report } from "./dom.js";
import { videoNamed } from "./holdings.js";
import * as objects from "./objects.js";
import * as player from "./player.js";
import { fetchJson, latestOnly, route } from "./server.js";
import * as tabs from "./tabs.js";
import { VERDICTS, badge, objectNames, span, videoName } from "./text.js";
import * as zones from "./zones.js";

const ADDRESS_DELAY = 200; // milliseconds; browsers limit how often the address may change

const nextSignal = latestOnly();
let view = null; // what `open` was given
let video = null; // the answer of /api/video
let loadedAs = "";
let addressTimer = 0;

const versionOf = (name) => JSON.stringify(videoNamed(name) ?? name);
const objectWithId = (id) => video.objects.find((one) => String(one.id) === String(id));

export const isOpen = () => view !== null;

/** `view` has the video's `name`, and may have a `result`, `marked` ids, a `time` to stay on, and a selected `object`. */
export async function open(newView) {
  const signal = nextSignal();
  const { name, result, marked, time, object } = (view = newView);
  clearTimeout(addressTimer);
  $("viewer").hidden = false;
  checks.show(result);
  tabs.open(result ? "checks" : "objects");
  objects.clearSelection();
  player.select(null);
  showCaption();
  if (loadedAs !== versionOf(name)) {
    forget();
    try {
      video = await fetchJson(route("video", { video: name }), { signal });
    } catch (error) {
      return report($("player-notice"), error, () => open(newView));
    }
    loadedAs = versionOf(name);
    $("video-notice").textContent = video.message ? `Only the tracks can be shown. ${video.message}.` : "";
    objects.list(video, chooseObject);
    player.load(video);
  }
  zones.show(video);
  player.showEvent(result ?? { objects: marked ?? [] }, time);
  if (objectWithId(object)) inspect(object, time);
}

export function close() {
  nextSignal();
  clearTimeout(addressTimer);
  view = null;
  forget();
  if (document.fullscreenElement) document.exitFullscreen();
  $("viewer").hidden = true;
}

/** Opens the video again if it was indexed anew, has gone or has come back. */
export function followChanges() {
  if (!view || loadedAs === versionOf(view.name)) return;
  open({ ...view, time: video ? player.time() : view.time, object: address.read().object });
}

function forget() {
  player.unload();
  video = null;
  loadedAs = "";
  for (const id of ["video-notice", "object-list", "object-count", "zone-shapes", "zone-names"])
    $(id).replaceChildren();
}

/** Of the result, or of another `event`, which the result's verdict must not seem to be about. */
function showCaption(event) {
  const { name, result } = view;
  const shown = event ?? result;
  const where = element("span.where", {}, videoName(name), shown ? element("span", {}, span(shown)) : null);
  const back = () => element("button", { onclick: backToResult }, "Back to the result");
  const parts = event
    ? [result ? back() : "", element("b", {}, event.text)]
    : result
      ? [badge(result.verdict), objectNames(objectsOf(result))]
      : [];
  $("playing").replaceChildren(...parts, where);
  $("caption").className = result && !event ? VERDICTS[result.verdict].style : "";
}

function backToResult() {
  address.update({ marked: view.result.objects, t: "", object: "" });
  open({ name: view.name, result: view.result });
  $("viewer").focus({ preventScroll: true });
}

function playEvent(event, at) {
  address.update({ marked: event.objects, t: Math.max(at ?? event.start_s, 0).toFixed(3) });
  showCaption(event);
  player.showEvent(event, at);
}

function chooseObject(object) {
  const { id, name, start_s, end_s } = object;
  playEvent({ text: `${name} ${id}`, objects: [id], start_s, end_s });
  inspect(id);
  $("subject").focus({ preventScroll: true });
}

function inspect(id, time) {
  const object = objectWithId(id);
  const isInView = time >= object.start_s - 0.5 && time <= object.end_s + 0.5;
  address.update({ object: id });
  player.select(String(id));
  tabs.open("object");
  objects.inspect(video, object, isInView ? time : undefined, playEvent);
}

boxes.listen({
  pause: player.pause,
  select(id) {
    player.pause();
    inspect(id, player.time());
  },
});

player.onRest((time) => {
  clearTimeout(addressTimer);
  if (time === null) return;
  // Rounded up, so that the moment lies within its frame.
  addressTimer = setTimeout(() => address.update({ t: Math.ceil(time * 1000 - 1e-6) / 1000 }), ADDRESS_DELAY);
});
