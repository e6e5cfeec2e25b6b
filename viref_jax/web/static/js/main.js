// Keeps the search, the list and the viewer in step with the address.

import * as address from "./address.js";
import { yieldToPlayer } from "./backlog.js";
import { $ } from "./dom.js";
import { holdings, onChange, watch } from "./holdings.js";
import "./keys.js";
import * as library from "./library.js";
import * as player from "./player.js";
import * as form from "./question.js";
import { ResultList } from "./results.js";
import { latestOnly } from "./server.js";
import * as uploads from "./uploads.js";
import * as standby from "./standby.js";
import * as viewer from "./viewer.js";

const CUED = 2; // results after the one in the viewer

const sideBySide = matchMedia("(min-width: 900px) and (min-height: 520px)"); // as in layout.css
const nextSearch = latestOnly();
const nextView = latestOnly();
const nextCue = latestOnly();
let question = null;
let list = null;
let rank = 0; // of the result in the viewer
let opener = null; // gets the focus back when the viewer closes

/** Shows what the address holds. The search is made again only if it is another, or `anew`. */
async function restore({ anew = false } = {}) {
  const signal = nextView();
  const state = address.read();
  const isNew = anew || !question || !address.sameQuestion(question, state);
  if (isNew) {
    closeViewer();
    question = address.questionOf(state);
    form.fill(question);
    $("browser").scrollTop = 0;
    startSearch();
  }
  await list?.loadUpTo(Number(state.result) || 1);
  if (signal.aborted) return;
  if (state.play) {
    const time = state.t === "" || !Number.isFinite(Number(state.t)) ? undefined : Number(state.t);
    openViewer({ name: state.play, marked: state.marked, time, object: state.object }, rankIn(state));
  } else if (isNew && sideBySide.matches && list?.results[0]?.good) {
    openResult(1, { byUser: false });
  } else {
    closeViewer();
  }
}

function startSearch() {
  const signal = nextSearch();
  nextCue();
  standby.clear();
  $("found").hidden = $("verdict").hidden = !question.q;
  $("library").hidden = Boolean(question.q);
  list = question.q
    ? new ResultList(question, signal, { open: openResult, narrow: (filters) => ask({ ...question, ...filters }) })
    : null;
}

/** The rank of the result that an address names, or 0. The index may have changed since the address was made. */
function rankIn({ play, marked, result }) {
  const isIt = (one) => one?.video === play && JSON.stringify(one.objects.map(String)) === JSON.stringify(marked);
  if (!list || !result) return 0;
  return isIt(list.results[result - 1]) ? Number(result) : list.results.findIndex(isIt) + 1;
}

function ask(asked) {
  const next = asked.q ? asked : {};
  address.write(next, { newEntry: !address.sameQuestion(next, address.read()) });
  restore({ anew: true });
}

async function openResult(wanted, { byUser = true } = {}) {
  const signal = nextView();
  await list.loadUpTo(wanted);
  const result = !signal.aborted && list.results[wanted - 1];
  if (!result) return;
  address.write(
    { ...question, play: result.video, result: wanted, marked: result.objects },
    { newEntry: byUser && !viewer.isOpen() },
  );
  openViewer({ name: result.video }, wanted);
}

function openVideo(name) {
  nextView();
  address.write({ ...question, play: name }, { newEntry: !viewer.isOpen() });
  openViewer({ name }, 0);
}

function openViewer(view, newRank) {
  rank = newRank;
  if (!$("viewer").contains(document.activeElement)) opener = document.activeElement;
  viewer.open({ ...view, result: list?.results[rank - 1] }).then(() => cueFollowing(nextCue()));
  showSelection();
  if ($("browser").contains(opener) && !rank) opener.scrollIntoView({ block: "nearest" });
  if (!sideBySide.matches && !$("viewer").contains(document.activeElement)) $("viewer").focus();
}

async function cueFollowing(signal) {
  for (const result of rank && list ? list.results.slice(rank, rank + CUED) : []) {
    await yieldToPlayer();
    if (!signal.aborted) await player.cue(result, signal);
  }
}

function closeViewer() {
  const hadFocus = $("viewer").contains(document.activeElement);
  const card = $("groups").querySelector("[aria-current]") ?? opener;
  viewer.close();
  rank = 0;
  showSelection();
  if (hadFocus) card?.focus();
}

function showSelection() {
  list?.select(rank);
  $("previous").hidden = $("next").hidden = !rank;
  $("previous").disabled = !list?.has(rank - 1);
  $("next").disabled = !list?.has(rank + 1);
}

/** The index or one of its videos has changed. The place in the list and in the video is kept. */
async function followChanges() {
  $("add").hidden = !holdings.writable;
  form.listVideos();
  library.list(openVideo);
  viewer.followChanges();
  if (!list) return;
  const [length, shown, place] = [list.results.length, list.results[rank - 1], $("browser").scrollTop];
  startSearch();
  const renewed = list;
  await renewed.loadUpTo(length || 1);
  if (renewed !== list) return;
  rank = shown && viewer.isOpen() ? list.rankOf(shown) : 0;
  if (shown && viewer.isOpen() && !rank) openVideo(shown.video); // its verdict no longer stands
  showSelection();
  $("browser").scrollTop = place;
}

form.onAsk(ask);
onChange(followChanges);
window.onpopstate = () => restore();
$("previous").onclick = () => openResult(rank - 1);
$("next").onclick = () => openResult(rank + 1);
$("close").onclick = () => {
  nextView();
  address.dropView();
  closeViewer();
};

await watch();
uploads.start(openVideo);
restore();
if (!location.search && sideBySide.matches) $("sentence").focus();
