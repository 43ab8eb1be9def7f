// The clicks of many links: an overview, or one tag's.

import {api, queryOf} from "./api.js";
import {showClicks} from "./clicks.js";
import {byId, element, showError, showView, table, typed} from "./dom.js";
import {count, prose} from "./format.js";
import {textOf} from "./forms.js";
import {linkRow, setUpMenus} from "./list.js";
import {poll} from "./poll.js";

// A report reads many links' counts, so it is refreshed less often than one link's.
const REFRESH_MS = 30000;

/** @param {TopLinks} top */
function showTop({links, warnings}) {
  byId("top").replaceChildren(...links.map((link) => linkRow(link)));
  byId("top-note").textContent =
    links.length > 0 ? prose(warnings) : "No link was clicked in this period.";
}

/**
 * @param {Record<string, string>} selection @param {() => Record<string, string>} range
 * @param {AbortSignal} signal
 */
function followTop(selection, range, signal) {
  for (const id of ["top", "top-note"]) byId(id).replaceChildren();
  poll({signal, everyMs: () => REFRESH_MS, errorPlace: byId("top-error"), show: showTop,
    load: async () => api(`stats/top${queryOf({...selection, ...range(), interval: ""})}`)});
}

/**
 * @param {Record<string, string>} selection @param {AbortSignal} signal
 * @param {TagTotals[]} earlier @param {string} cursor
 */
async function showTags(selection, signal, earlier = [], cursor = "") {
  const errorPlace = byId("tags-error");
  const page = await api(`tags${queryOf({...selection, cursor})}`)
    .catch((error) => showError(errorPlace, error));
  if (!page || signal.aborted) return;
  /** @type {TagTotals[]} */
  const tags = [...earlier, ...page.tags];
  showError(errorPlace, null);
  byId("tags").replaceChildren(table(["Tag", "Links", "Clicks, all time"],
    tags.map(({tag, links, clicks}) => [
      element("a", {href: `#/clicks${queryOf({...selection, tag})}`}, tag),
      count(links), count(clicks)]),
    "No link has a tag yet."));
  byId("more").hidden = !page.next_cursor;
  byId("more").onclick = () => showTags(selection, signal, tags, page.next_cursor);
}

/** @param {Visit} visit */
export function showReport(visit) {
  const {query, signal} = visit;
  const tag = query.get("tag") || "";
  const title = tag ? `Tag “${tag}”` : "Overview";
  showView("report-view", title);
  byId("title").textContent = title;
  setUpMenus(visit);
  const form = typed("selection", HTMLFormElement);
  const chosen = () => ({tag, owner: textOf(form, "owner"), domain: textOf(form, "domain")});
  form.onchange = () => location.assign(`#/clicks${queryOf(chosen())}`);

  const selection = chosen();
  byId("all-links").hidden = !tag;
  byId("all-links").setAttribute("href", `#/${queryOf(selection)}`);
  showClicks({signal, everyMs: REFRESH_MS, name: tag || "all",
    path: (range) => `stats${queryOf({...selection, ...range})}`,
    onRange: (range, period) => followTop(selection, range, period)});
  byId("tag-totals").hidden = tag !== "";
  if (!tag) showTags(selection, signal);
}
