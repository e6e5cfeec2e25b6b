// The list of a search's results, in groups by verdict. It grows as it is scrolled.

import { resultCard } from "./cards.js";
import { $, element, markCurrent, report } from "./dom.js";
import { holdings } from "./holdings.js";
import { fetchJson, route } from "./server.js";
import * as summary from "./summary.js";
import { VERDICTS } from "./text.js";
import * as timeline from "./timeline.js";

const PAGE = 24;
const LARGEST_PAGE = 100; // this and the next are the server's limits
const LAST_OFFSET = 10000;
const NEAR_MISSES = 12;
const NOTES = {
  match: "Every part of the sentence holds.",
  "possible match": "What could be checked holds, but some of it could not be.",
  "near miss": "These do not match. Each says why.",
};

const keyOf = (result) => JSON.stringify([result.video, result.objects, result.start_s]);

export class ResultList {
  results = [];
  #cards = [];
  #groups = {};
  #offset = 0;
  #isComplete = false;
  #loading = null;

  /** It works until `signal` aborts. `open` gets a result's rank, and `narrow` the filters to add. */
  constructor(question, signal, { open, narrow }) {
    // A researcher's own model ranks pairs of objects, not occurrences.
    this.parameters = { ...question, all: holdings.own_model ? null : 1 };
    Object.assign(this, { signal, open, narrow });
    for (const verdict of Object.keys(VERDICTS)) this.#groups[verdict] = group(verdict);
    $("groups").replaceChildren(...Object.values(this.#groups));
    $("more").hidden = true;
    $("more").onclick = () => this.loadUpTo(this.results.length + 1);
    summary.showState("Searching…");
    timeline.show([]);
  }

  /** Until there are `rank` results, or no more, or a request fails. */
  async loadUpTo(rank) {
    while (this.results.length < rank && !this.#isComplete) {
      const top = Math.min(Math.max(rank - this.results.length, PAGE), LARGEST_PAGE);
      this.#loading ??= this.#loadPage(top).finally(() => (this.#loading = null));
      if (!(await this.#loading)) return;
    }
  }

  has = (rank) => rank >= 1 && (rank <= this.results.length || !this.#isComplete);

  rankOf = (result) => this.results.map(keyOf).indexOf(keyOf(result)) + 1;

  select(rank) {
    markCurrent($("groups"), this.#cards[rank - 1]);
    this.#cards[rank - 1]?.scrollIntoView({ block: "nearest" });
  }

  async #loadPage(top) {
    const offset = this.#offset;
    $("search-notice").replaceChildren();
    try {
      const answer = await fetchJson(route("search", { ...this.parameters, top, offset }), { signal: this.signal });
      if (offset === 0) {
        summary.showAnswer(answer, this.parameters);
        timeline.show(answer.timeline, this.narrow);
      }
      this.#add(answer.results);
      this.#offset += top;
      const good = answer.matches + answer.possible_matches;
      this.#isComplete =
        answer.results.length < top || this.#offset >= good + NEAR_MISSES || this.#offset > LAST_OFFSET;
      if (this.#offset > LAST_OFFSET && good > this.#offset)
        $("groups").append("The list ends here. Narrow the search, or export it as CSV.");
      $("more").hidden = this.#isComplete;
      watchEnd();
      return true;
    } catch (error) {
      if (this.signal.aborted) return false;
      if (offset === 0) summary.showState("The search failed");
      report($("search-notice"), error, $("more").onclick);
      $("search-notice").scrollIntoView({ block: "nearest" });
      return false;
    }
  }

  #add(results) {
    // A longer list looks further for near misses, and may find one that an earlier page had.
    const known = new Set(this.results.map(keyOf));
    for (const result of results.filter((one) => !known.has(keyOf(one)))) {
      const section = this.#groups[result.verdict];
      if (!result.good && section.lastChild.children.length >= NEAR_MISSES) continue;
      const rank = this.results.push(result);
      const card = resultCard(result, () => this.open(rank));
      this.#cards.push(card.firstChild);
      section.lastChild.append(card);
      section.hidden = false;
    }
  }
}

function group(verdict) {
  const { style, many } = VERDICTS[verdict];
  const heading = element("h2", {}, many, " ", element("span.quiet", {}, NOTES[verdict]));
  return element(`section.group.${style}`, { hidden: true }, heading, element("ol.cards", { ariaLabel: many }));
}

const end = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && $("more").click(), {
  root: $("browser"),
  rootMargin: "400px",
});

// Observing anew reports the button even if it never left the view.
function watchEnd() {
  end.disconnect();
  end.observe($("more"));
}
