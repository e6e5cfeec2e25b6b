// Where a search's results fall in each video. Clicking or dragging on a lane narrows the search to that time.

import { $, element, percent, pointerShares, svgElement } from "./dom.js";
import { clock, count, videoName } from "./text.js";

const SHORTEST = 0.05; // share of a lane that a click selects

export function show(lanes, narrow) {
  $("timeline").hidden = !lanes.length;
  $("lanes").replaceChildren(...lanes.map((lane) => row(lane, narrow)));
}

function row(lane, narrow) {
  const name = element("button.plain", { onclick: () => narrow({ video: lane.video }) }, videoName(lane.video));
  name.ariaLabel = `${lane.video}: ${count(lane.results, "result")}. Search only this video`;
  const selection = element("span.selection", { hidden: true });
  const track = element("div.lane", { title: "Click or drag to narrow the time" }, bars(lane), selection);
  onSelect(track, selection, (from, to) => {
    narrow({ video: lane.video, from: clock(from * lane.length_s), to: clock(to * lane.length_s) });
  });
  return element(
    "li",
    {},
    name,
    element("b", {}, lane.results.toLocaleString("en")),
    track,
    element("span.quiet", {}, clock(lane.length_s, 0)),
  );
}

function bars({ matches, possible_matches: possible }) {
  const highest = Math.max(...matches.map((number, bin) => number + possible[bin]), 1);
  const bar = (style, bin, number) => {
    const height = number && 0.25 + (0.75 * number) / highest; // a single result stays visible beside many
    return svgElement("rect", { class: style, x: bin + 0.08, width: 0.84, y: 1 - height, height });
  };
  const shapes = matches.flatMap((number, bin) =>
    [possible[bin] && bar("possible", bin, number + possible[bin]), number && bar("match", bin, number)].filter(
      Boolean,
    ),
  );
  return svgElement(
    "svg",
    { viewBox: `0 0 ${matches.length} 1`, preserveAspectRatio: "none", "aria-hidden": true },
    ...shapes,
  );
}

function onSelect(track, selection, select) {
  let pressed = null;
  const range = (event) => {
    const [at] = pointerShares(event, track);
    const margin = Math.max(SHORTEST - Math.abs(at - pressed), 0) / 2;
    return [Math.max(Math.min(at, pressed) - margin, 0), Math.min(Math.max(at, pressed) + margin, 1)];
  };
  track.onpointerdown = (event) => {
    if (event.button !== 0) return;
    [pressed] = pointerShares(event, track);
    track.setPointerCapture(event.pointerId);
  };
  track.onpointermove = (event) => {
    if (pressed === null) return;
    const [from, to] = range(event);
    selection.hidden = false;
    selection.style.inset = `0 ${percent(1 - to)} 0 ${percent(from)}`;
  };
  track.onpointerup = (event) => pressed !== null && select(...range(event));
  track.onlostpointercapture = () => {
    pressed = null;
    selection.hidden = true;
  };
}
