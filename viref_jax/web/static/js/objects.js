// A video's objects, and what the selected one did.

import { $, element, filterBy, markCurrent, percent, report } from "./dom.js";
import { fetchJson, latestOnly, route } from "./server.js";
import { clock, percentage, count, objectName, span } from "./text.js";

const nextSignal = latestOnly();
const filterObjects = filterBy($("object-words"), $("object-list"), (item) => item.querySelector(".what").textContent);
const filterActions = filterBy($("action-words"), $("actions"));

/** `choose` gets the object that is clicked. */
export function list(video, choose) {
  $("object-count").textContent = count(video.objects.length, "object");
  const inOrder = video.objects.toSorted((a, b) => a.start_s - b.start_s);
  $("object-list").replaceChildren();
  for (const one of inOrder) $("object-list").append(row(video, one, objectName(one), "", () => choose(one)));
  filterObjects();
}

export function clearSelection() {
  nextSignal();
  $("subject").replaceChildren(element("span.quiet", {}, "Click any object in the picture to see what it did."));
  $("object-notice").replaceChildren();
  $("about").hidden = true;
}

/** Describes the object at `time`, or with no time at its most telling. `play` gets the event that is clicked. */
export function inspect(video, object, time, play) {
  const signal = nextSignal();
  const parameters = { video: video.name, main: object.id };
  const fill = async (target, address, key, detail) => {
    target.replaceChildren(element("li.quiet", {}, "Looking…"));
    try {
      const events = (await fetchJson(address, { signal }))[key];
      target.replaceChildren(...events.map((one) => row(video, one, one.text, detail(one), () => play(one))));
      if (!events.length) target.append(element("li.quiet", {}, "Nothing that could be checked."));
      filterActions();
    } catch (error) {
      if (signal.aborted) return;
      target.replaceChildren();
      report($("object-notice"), error, () => inspect(video, object, time, play));
    }
  };
  $("subject").replaceChildren(objectName(object), " ", element("span.quiet", {}, `in view ${span(object)}`));
  $("object-notice").replaceChildren();
  $("about").hidden = false;
  $("described-at").textContent = time === undefined ? "What singles it out" : `At ${clock(time)}`;
  fill(
    $("descriptions"),
    route("describe", { ...parameters, at: time?.toFixed(3) }),
    "results",
    (one) => `${percentage(one.confidence)} confidence`,
  );
  fill($("actions"), route("actions", parameters), "actions", (one) => one.measured);
}

function row(video, event, what, detail, onChoose) {
  const bar = element("span");
  bar.style.left = percent(event.start_s / video.duration_s);
  bar.style.width = percent((event.end_s - event.start_s) / video.duration_s);
  const button = element(
    "button",
    {},
    element("span.when", {}, span(event)),
    element("span.what", {}, what, " ", element("span.quiet", {}, detail)),
    element("span.extent", {}, bar),
  );
  button.onclick = () => {
    markCurrent($("details"), button);
    onChoose();
  };
  return element("li", {}, button);
}
