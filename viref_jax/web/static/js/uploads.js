// The dialog that adds a video, and the progress of the videos that are being added.

import { $, element, report } from "./dom.js";
import { holdings, refresh } from "./holdings.js";
import { NO_ANSWER, fetchJson, latestOnly, readReply, route } from "./server.js";
import { clock, percentage, videoName } from "./text.js";

const INTERVAL = 700; // milliseconds

const nextSignal = latestOnly();
const rows = new Map(); // by id
let sending = null; // the upload that is on its way, in the form that the server gives the others
let known = [];
let onOpen = () => {};

const gigabytes = (bytes) => `${Number((bytes / 2 ** 30).toFixed(1))} GiB`;
const isActive = (upload) => !["done", "failed"].includes(upload.state);

/** `open` gets the name of a finished video that is clicked. */
export function start(open) {
  onOpen = open;
  poll();
}

async function poll() {
  const signal = nextSignal();
  try {
    const { uploads } = await fetchJson(route("uploads"), { signal });
    if (known.some(isActive) || uploads.length !== known.length) await refresh();
    known = uploads;
    show();
  } catch (error) {
    if (known.some(isActive)) report($("upload-notice"), error);
  }
  if (known.some(isActive)) setTimeout(() => signal.aborted || poll(), INTERVAL);
}

function show() {
  const all = sending ? [...known, sending] : known;
  for (const [id, row] of rows) if (!all.some((upload) => upload.id === id)) rows.delete(id) && row.remove();
  for (const upload of all) {
    if (!rows.has(upload.id)) $("uploads").prepend(rows.set(upload.id, element("li")).get(upload.id));
    const row = rows.get(upload.id);
    // A finished row is left alone, so that its button keeps the focus.
    if (isActive(upload) || row.dataset.state !== upload.state)
      row.replaceChildren(videoName(upload.name), ...progressOf(upload));
    row.dataset.state = upload.state;
  }
  const active = all.find(isActive);
  $("add-label").textContent = active ? stage(active) : "Add video";
  $("add").classList.toggle("busy", Boolean(active));
  $("send").disabled = Boolean(sending);
}

function stage({ state, progress }) {
  if (state === "waiting") return "Waiting";
  if (state === "sending") return `Sending ${percentage(progress)}`;
  return progress === null ? "Indexing" : `Tracking ${percentage(progress)}`;
}

function progressOf(upload) {
  if (upload.state === "failed") return [element("p.notice", { role: "alert" }, upload.error)];
  if (upload.state !== "done") {
    const value = upload.progress === null ? {} : { value: upload.progress };
    const left = upload.seconds_left ? `, ${clock(upload.seconds_left, 0)} left` : "";
    return [element("span.quiet", {}, stage(upload), left), element("progress", { ariaLabel: upload.name, ...value })];
  }
  const onclick = () => {
    $("adding").close();
    onOpen(upload.name);
  };
  return [element("button", { onclick, ariaLabel: `Open ${upload.name}` }, "Open")];
}

// Unlike fetch, XMLHttpRequest tells how much has been sent.
function send(form) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", route("uploads"));
    request.upload.onprogress = ({ loaded, total }) => {
      sending.progress = loaded / total;
      show();
    };
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Error(NO_ANSWER));
    request.send(form);
  }).then((request) => readReply(request.status, request.responseText));
}

$("upload").onsubmit = async (event) => {
  event.preventDefault();
  const form = new FormData($("upload"));
  const size = form.get("video").size + form.get("tracks").size;
  $("upload-notice").replaceChildren();
  try {
    if (size > holdings.upload_limit)
      throw new Error(
        `This is ${gigabytes(size)}, and the limit is ${gigabytes(holdings.upload_limit)}. Add it with viref index.`,
      );
    sending = { id: "", name: form.get("video").name, state: "sending", progress: 0 };
    show();
    known = [...known, await send(form)];
    $("upload").reset();
  } catch (error) {
    report($("upload-notice"), error);
  }
  sending = null;
  show();
  poll();
};

$("add").onclick = () => {
  $("upload-help").textContent =
    `Without tracks, its objects are detected and tracked first, which can take longer than the video plays. Up to ${gigabytes(holdings.upload_limit)}.`;
  $("adding").showModal();
};
$("adding-close").onclick = () => $("adding").close();
