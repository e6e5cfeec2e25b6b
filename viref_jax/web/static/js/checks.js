// Each part of the sentence for one result: whether it held, and what was measured.

import { $, element } from "./dom.js";
import { badge, percentage, dateAndTime } from "./text.js";

const OUTCOMES = new Map([
  [true, ["match", "Holds"]],
  [null, ["possible match", "Not checked"]],
  [false, ["near miss", "Fails"]],
]);

export function show(result) {
  $("tab-checks").hidden = !result;
  if (!result) return;
  const rows = result.checks.map(({ part, held, measured }) =>
    element(
      "tr",
      {},
      element("td", {}, badge(...OUTCOMES.get(held))),
      element("th", { scope: "row" }, part),
      element("td", {}, measured),
    ),
  );
  const facts = [`Confidence ${percentage(result.confidence)}`, result.time && `began ${dateAndTime(result.time)}`];
  const download = element(
    "a.button",
    { href: result.clip, download: `${result.video} ${result.objects.join(" ")}.mp4` },
    "Download clip",
  );
  $("checks").replaceChildren(
    element("table", {}, element("tbody", {}, ...rows)),
    element("div.heading", {}, element("span.quiet", {}, facts.filter(Boolean).join(", ")), download),
  );
}
