// Draws the objects' boxes over the picture. Each is a button, so that the keyboard reaches it.

import { $, element, percent, pointerShares } from "./dom.js";
import { pick } from "./picking.js";
import { role } from "./text.js";

const buttons = new Map(); // by id
let inView = [];
let video = null;
let onSelect = () => {};

export function reset(newVideo) {
  video = newVideo;
  draw([], [], null);
}

export function draw(objects, marked, selected) {
  inView = objects;
  const ids = new Set(objects.map((one) => one.id));
  for (const [id, button] of buttons) {
    if (ids.has(id)) continue;
    if (button === document.activeElement) $("viewer").focus({ preventScroll: true });
    button.remove();
    buttons.delete(id);
  }
  const tops = marked.slice(0, 2).map((id) => objects.find((one) => one.id === id)?.box[1]);
  const lower = marked[tops[0] > tops[1] ? 0 : 1]; // its tag goes below, away from the other's
  for (const { id, label, box } of objects) {
    const button = buttons.get(id) ?? add(id, label);
    const [left, top, right, bottom] = box.map((side, n) => side / (n % 2 ? video.height : video.width));
    button.style.inset = [top, 1 - right, 1 - bottom, left].map(percent).join(" ");
    button.dataset.role = marked.includes(id) ? role(marked.indexOf(id)) : "";
    button.classList.toggle("selected", id === selected);
    button.classList.toggle("tag-below", top < 0.06 || (id === lower && bottom < 0.94));
    button.classList.toggle("tag-right", left > 0.85);
  }
}

/** `pause` is called on pressing, since a moving box would slip from under the pointer before the release. */
export function listen({ select, pause }) {
  onSelect = select;
  const layer = $("boxes");
  const under = (event) => {
    const [x, y] = pointerShares(event, layer);
    return video && pick(inView, x * video.width, y * video.height);
  };
  const point = (object) => {
    for (const [id, button] of buttons) button.classList.toggle("pointed", id === object?.id);
    layer.classList.toggle("over-object", Boolean(object));
  };
  let pressed;
  layer.onpointermove = (event) => point(under(event));
  layer.onpointerleave = () => point(null);
  layer.onpointerdown = (event) => (pressed = under(event)) && pause();
  layer.onclick = (event) => event.target === layer && pressed && select(pressed.id);
}

function add(id, label) {
  const name = `${label === "unknown" ? "object" : label} ${id}`;
  const button = element("button.box", { ariaLabel: name, onclick: () => onSelect(id) }, element("span", {}, name));
  buttons.set(id, button);
  $("boxes").append(button);
  return button;
}
