// Times, counts, names and verdicts as the page writes them.

import { element } from "./dom.js";

const NAME_TAIL = 14; // characters; files of one camera differ at the end

export const VERDICTS = {
  match: { style: "match", one: "Match", many: "Matches", sign: "✓" },
  "possible match": { style: "possible", one: "Possible match", many: "Possible matches", sign: "?" },
  "near miss": { style: "miss", one: "Near miss", many: "Near misses", sign: "✕" },
};

/** Such as "1:02.5". */
export function clock(seconds, decimals = 1) {
  const scale = 10 ** decimals;
  const units = Math.round(Math.max(seconds, 0) * scale);
  const minutes = Math.floor(units / scale / 60);
  const rest = ((units % (60 * scale)) / scale).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return minutes < 60
    ? `${minutes}:${rest}`
    : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

export const span = ({ start_s, end_s }) => `${clock(start_s)}–${clock(end_s)}`;

/** An ISO time on the recording's own clock, which the browser's time zone must not shift. */
export const dateAndTime = (iso) => iso.slice(0, 19).replace("T", " ");

export const count = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

export const percentage = (share) => `${Math.round(100 * share)}%`;

export const role = (place) => ["main", "context"][place] ?? "other";

export const objectName = ({ name, id }) =>
  element("span", {}, `${name ?? "object"} `, element("bdi.id", {}, String(id)));

/** Objects in words, each with the colour of its box. */
export function objectNames(objects) {
  return element(
    "span.objects",
    {},
    ...objects.map((one, place) => element(`span.role.${role(place)}`, {}, objectName(one))),
  );
}

/** A name that loses its middle when there is no room for it. */
export function videoName(name) {
  const letters = [...name];
  const cut = Math.max(letters.length - NAME_TAIL, 0);
  const [head, tail] = [letters.slice(0, cut), letters.slice(cut)].map((part) => element("span", {}, part.join("")));
  return element("span.video-name", { title: name }, head, tail);
}

export function badge(verdict, text = VERDICTS[verdict].one) {
  const { style, sign } = VERDICTS[verdict];
  return element(`span.badge.${style}`, {}, element("span", { ariaHidden: "true" }, sign), text);
}
