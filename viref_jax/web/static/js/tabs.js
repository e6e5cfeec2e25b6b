// The tabs under the player.

import { $ } from "./dom.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
const panelOf = (tab) => $(tab.getAttribute("aria-controls"));

export function open(name) {
  $("details").scrollTop = 0;
  for (const tab of tabs) {
    const isOpen = panelOf(tab).id === name;
    Object.assign(tab, { ariaSelected: String(isOpen), tabIndex: isOpen ? 0 : -1 });
    panelOf(tab).hidden = !isOpen;
  }
}

for (const tab of tabs) {
  tab.onclick = () => open(panelOf(tab).id);
  tab.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.stopPropagation();
    const shown = tabs.filter((one) => !one.hidden);
    const next = shown.at((shown.indexOf(tab) + step) % shown.length);
    next.click();
    next.focus();
  };
}
