// The verdict on a whole search, how its sentence was understood, and its exports.

import { $, element } from "./dom.js";
import { route } from "./server.js";
import { badge, count } from "./text.js";

const EXPORTED_CLIPS = 20;

/** While there is no answer. */
export function showState(text) {
  $("headline").replaceChildren(element("span.quiet", {}, text));
  $("reading").replaceChildren();
  $("exports").hidden = true;
}

export function showAnswer(answer, parameters) {
  const { matches, possible_matches: possible } = answer;
  const possibles = count(possible, "possible match", "possible matches");
  $("headline").replaceChildren(
    matches ? badge("match", count(matches, "match", "matches")) : "",
    possible ? badge("possible match", matches ? possibles : `Only ${possibles}`) : "",
    matches + possible ? "" : badge("near miss", "No match"),
  );
  $("reading").replaceChildren(...reading(answer).map((line) => element("p", {}, ...line)));

  $("exports").hidden = !(matches + possible);
  $("export-csv").href = route("csv", parameters);
  $("export-clips").href = route("clips", { ...parameters, top: Math.min(matches + possible, EXPORTED_CLIPS) });
  $("export-clips").title = `A ZIP file with clips of up to ${EXPORTED_CLIPS} of the best results`;
}

function reading(answer) {
  const label = (text) => element("span.quiet", {}, `${text} `);
  const lines = [[label("Understood as"), element("b", {}, answer.understood)]];
  for (const [typed, read] of answer.corrections) lines.push([label("Corrected"), `“${typed}” to “${read}”`]);
  if (answer.unused.length) lines.push([label("Not checked"), element("mark", {}, answer.unused.join(", "))]);
  if (answer.count) {
    const [sure, more] = answer.count;
    lines.push([label("Count"), element("b", {}, String(sure)), more ? `, and possibly ${more} more` : ""]);
  }
  return lines;
}
