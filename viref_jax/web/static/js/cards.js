// The cards of results and of videos.

import * as backlog from "./backlog.js";
import { element, once } from "./dom.js";
import { videoNamed } from "./holdings.js";
import * as player from "./player.js";
import { latestOnly, route } from "./server.js";
import { VERDICTS, badge, clock, percentage, count, dateAndTime, objectNames, span, videoName } from "./text.js";

const DWELL = 60; // milliseconds on a card, after which it is likely to be clicked
const FAULTS = { missing: "Video missing", changed: "Video replaced" };

const nextPointed = latestOnly(); // or a pointer that crosses the list would take all the connections

export const objectsOf = (result) => result.objects.map((id, place) => ({ id, name: result.names[place] }));

export function resultCard(result, onclick) {
  const unchecked = result.unchecked.length > 0 && `Not checked: ${result.unchecked.join(", ")}`;
  const reason = result.good ? unchecked || result.reason : result.reason || unchecked || "";
  const made = card(
    `.${VERDICTS[result.verdict].style}`,
    onclick,
    picture(result.thumbnail, result.video),
    element(
      "span.line",
      {},
      badge(result.verdict),
      element("span.quiet", {}, `${percentage(result.confidence)} confidence`),
    ),
    objectNames(objectsOf(result)),
    element("span.reason", { title: reason }, reason),
    element("span.line.quiet", {}, videoName(result.video), element("span", {}, span(result))),
    result.time !== null && element("span.line.quiet", {}, dateAndTime(result.time)),
  );
  backlog.add(made, () => player.prepare(result), { last: true });
  const button = made.firstChild;
  button.onpointerenter = button.onfocus = () =>
    setTimeout(() => {
      if (button.matches(":is(:hover, :focus):not([aria-current])")) player.cue(result, nextPointed());
    }, DWELL);
  return made;
}

export function videoCard(video, onclick) {
  return card(
    "",
    onclick,
    picture(route("poster", { video: video.name }), video.name),
    element("b", {}, videoName(video.name)),
    element(
      "span.line.quiet",
      {},
      element("span", {}, count(video.tracks, "object")),
      element("span", {}, clock(video.tracks_end_s, 0)),
    ),
    video.started !== null && element("span.line.quiet", {}, dateAndTime(video.started)),
  );
}

function card(style, onclick, image, ...lines) {
  return element("li", {}, element(`button.card${style}`, { onclick }, image, element("span.words", {}, ...lines)));
}

function picture(src, video) {
  const fault = FAULTS[videoNamed(video)?.status];
  const note = element("span.fault", { hidden: !fault }, fault ?? "");
  const image = element("img", { alt: "" });
  image.onerror = () => Object.assign(note, { hidden: false, textContent: "No picture: open it to see why" });
  const made = element("span.picture", {}, image, note);
  backlog.add(made, () => {
    image.src = src;
    return Promise.race([once(image, "load"), once(image, "error")]);
  });
  return made;
}
