// Shows a video's zones and lines over the picture, and lets them be drawn, named and deleted.

import { $, element, percent, pointerShares, report, svgElement } from "./dom.js";
import { holdings } from "./holdings.js";
import { pause } from "./player.js";
import { fetchJson, route } from "./server.js";

const NOUNS = { zones: "zone", lines: "line" };

let video = null;
let drafted = null; // "zones" or "lines", while one is being drawn

export function show(newVideo) {
  video = newVideo;
  $("zone-shapes").setAttribute("viewBox", `0 0 ${video.width} ${video.height}`);
  setDraft(null);
}

/** Returns whether there was a drawing to cancel. */
export function cancel() {
  if (!drafted) return false;
  setDraft(null);
  $("new-zone").focus({ preventScroll: true });
  return true;
}

const places = () =>
  Object.keys(NOUNS).flatMap((kind) =>
    Object.entries(video.zones[kind]).map(([name, points]) => ({ kind, name, points })),
  );

const draftPoints = () =>
  [...$("zone-points").value.matchAll(/(-?\d+\.?\d*)\s*,\s*(-?\d+\.?\d*)/g)].map((pair) => pair.slice(1).map(Number));

function setPoints(points) {
  $("zone-points").value = points.join(" ");
  draw();
}

function setDraft(kind) {
  drafted = kind;
  $("zone-form").reset();
  $("zone-form").hidden = !kind;
  $("zone-tools").hidden = Boolean(kind) || !holdings.writable;
  $("zone-notice").replaceChildren();
  $("stage").classList.toggle("drawing", Boolean(kind));
  $("zone-help").textContent = help();
  $("zone-list").replaceChildren(...places().map(row));
  draw();
  if (!kind) return;
  pause();
  $("zone-name").focus({ preventScroll: true });
}

function help() {
  if (drafted)
    return `Click ${drafted === "zones" ? "three or more corners" : "two or more points"} on the ground in the picture, and name the ${NOUNS[drafted]}.`;
  if (!holdings.writable) return "Zones cannot be changed here, because the server listens beyond this machine.";
  return "Name a place, and search for it: “a person entering the yard”, “a car crossing the gate”.";
}

function row({ kind, name }) {
  const remove = element("button.plain", { ariaLabel: `Delete ${name}`, hidden: !holdings.writable }, "Delete");
  remove.onclick = () => confirm(`Delete the ${NOUNS[kind]} “${name}”?`) && save((zones) => delete zones[kind][name]);
  return element("li.heading", {}, element("span", {}, name, " ", element("span.quiet", {}, NOUNS[kind])), remove);
}

function draw() {
  const shape = ({ kind, points }) =>
    svgElement(kind === "zones" ? "polygon" : "polyline", { points: points.join(" ") });
  const corner = (point) => svgElement("path", { d: `M${point}h0` });
  const draft = drafted ? [shape({ kind: drafted, points: draftPoints() }), ...draftPoints().map(corner)] : [];
  $("zone-shapes").replaceChildren(...places().map(shape), ...draft);
  $("zone-names").replaceChildren(...places().map(label));
}

function label({ name, points }) {
  const mean = (axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length;
  const made = element("span", {}, name);
  Object.assign(made.style, { left: percent(mean(0) / video.width), top: percent(mean(1) / video.height) });
  return made;
}

// The change is made to the zones as they are now, so that it does not undo one from another tab.
async function save(change) {
  const edited = video;
  try {
    const { zones } = await fetchJson(route("video", { video: edited.name }));
    change(zones);
    const request = { method: "PUT", headers: { "Content-Type": "application/json" }, body: JSON.stringify(zones) };
    edited.zones = await fetchJson(route("zones", { video: edited.name }), request);
    if (!cancel()) setDraft(null);
  } catch (error) {
    report($("zone-notice"), error);
  }
}

$("new-zone").onclick = () => setDraft("zones");
$("new-line").onclick = () => setDraft("lines");
$("zone-cancel").onclick = cancel;
$("zone-undo").onclick = () => setPoints(draftPoints().slice(0, -1));
$("zone-points").oninput = draw;
$("zone-shapes").onclick = (event) => {
  const [x, y] = pointerShares(event, $("stage"));
  setPoints([...draftPoints(), [Math.round(x * video.width), Math.round(y * video.height)]]);
};
$("zone-form").onsubmit = (event) => {
  event.preventDefault();
  const [kind, name, points] = [drafted, $("zone-name").value.trim(), draftPoints()];
  save((zones) => {
    if (Object.hasOwn(zones[kind], name)) throw new Error(`There is a ${NOUNS[kind]} named ${name} already.`);
    zones[kind] = { ...zones[kind], [name]: points };
  });
};
