// Keyboard shortcuts. Each presses one of the page's buttons.

import { $ } from "./dom.js";
import * as zones from "./zones.js";

const BUTTONS = {
  " ": "toggle",
  ArrowLeft: "frame-back",
  ArrowRight: "frame-on",
  "Shift ArrowLeft": "skip-back",
  "Shift ArrowRight": "skip-on",
  r: "replay",
  b: "show-boxes",
  f: "full",
  n: "next",
  p: "previous",
  Escape: "close",
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || $("adding").open) return;
  if (key === "Escape" && zones.cancel()) return;
  if (target.matches("select, input:not([type=range])") || (key === " " && target.matches("button"))) return;
  const button = $(BUTTONS[event.shiftKey ? `Shift ${key}` : key]);
  if (key === "/") $("sentence").select();
  else if (button && !button.hidden && !$("viewer").hidden) button.click();
  else return;
  event.preventDefault();
});
