// The search box and its filters.

import { questionOf } from "./address.js";
import { $, element } from "./dom.js";
import { holdings } from "./holdings.js";

const form = $("search");

const typed = () =>
  questionOf(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()])));

export function onAsk(ask) {
  form.onsubmit = (event) => {
    event.preventDefault();
    ask(typed());
  };
  $("filters").onchange = () => ask(typed());
  $("clear-filters").onclick = () => ask({ q: typed().q });
  for (const example of $("examples").children) example.onclick = () => ask({ q: example.textContent });
}

export function fill(question) {
  listVideos(question.video);
  for (const [name, value] of Object.entries(question)) form.elements[name].value = value;
  $("clear-filters").hidden = !(question.video || question.from || question.to);
  document.title = question.q ? `${question.q} · viref` : "viref";
}

export function listVideos(chosen = $("filter-video").value) {
  const names = new Set(["", ...holdings.videos.map((video) => video.name), chosen]);
  $("filter-video").replaceChildren(...[...names].map((value) => element("option", { value }, value || "All videos")));
  $("filter-video").value = chosen;
}
