// The list of videos, which is shown while there is no sentence.

import { videoCard } from "./cards.js";
import { $, filterBy } from "./dom.js";
import { holdings } from "./holdings.js";
import { count } from "./text.js";

const applyFilter = filterBy($("video-name"), $("videos"), (item) => item.querySelector(".video-name").title);

export function list(onOpen) {
  const objects = holdings.videos.reduce((sum, video) => sum + video.tracks, 0);
  $("holdings").textContent = `${count(holdings.videos.length, "video")}, ${count(objects, "object")}`;
  $("videos").replaceChildren(...holdings.videos.map((video) => videoCard(video, () => onOpen(video.name))));
  applyFilter();
}
