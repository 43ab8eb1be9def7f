// The clicks of many links: an overview, or one tag's.

import {addressWith, api, queryOf} from "./api.js";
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
      element("a", {href: addressWith({tag})}, tag),
      count(links), count(clicks)]),
    "No link has a tag yet."));
  byId("more").hidden = !page.next_cursor;
  byId("more").onclick = () => showTags(selection, signal, tags, page.next_cursor);
}

/** @param {Visit} visit */
export function showReport(visit) {
  const tag = visit.query.get("tag") || "";
  const title = tag ? `Tag “${tag}”` : "Overview";
  showView("report-view", title);
  byId("title").textContent = title;
  setUpMenus(visit);
  const form = typed("selection", HTMLFormElement);
  const chosen = () => ({tag, owner: textOf(form, "owner"), domain: textOf(form, "domain")});
  byId(tag ? "tag-totals" : "all-links").hidden = true;
  const follow = showClicks(visit, {everyMs: REFRESH_MS, name: tag || "all",
    path: (range) => `stats${queryOf({...chosen(), ...range})}`,
    onRange: (range, signal) => {
      byId("all-links").setAttribute("href", `#/${queryOf(chosen())}`);
      followTop(chosen(), range, signal);
      if (!tag) showTags(chosen(), signal);
    }});
  // Drawing the whole view again would take the focus from the menu that is being used.
  form.onchange = () => {
    history.replaceState(null, "", addressWith(chosen()));
    follow();
  };
}
