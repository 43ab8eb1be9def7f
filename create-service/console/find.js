// The list of links, and its filters.

import {addressWith, api, queryOf} from "./api.js";
import {byId, element, showError, typed} from "./dom.js";
import {fieldOf, textOf} from "./forms.js";
import {addChoices, listedLink, setUpMenus} from "./list.js";
import {Search} from "./search.js";

const PAGE_SIZE = 25;
const FILTERS = ["q", "state", "domain", "owner", "key", "tag"];

/**
 * Where the reader left the list, kept in the browser's history so that Back returns there.
 * @typedef {{rows: number, href: string, top: number}} Place
 */

/** @param {Visit} visit @param {HTMLFormElement} form */
function setUpFilters(visit, form) {
  setUpMenus(visit);
  const key = visit.query.get("key") || "";
  addChoices(typed("by-key", HTMLSelectElement), [["", "Any key"], [key, `Key ${key}`]]);
  byId("by-key").hidden = !key;
  for (const name of ["q", "state", "key", "tag"]) {
    fieldOf(form, name).value = visit.query.get(name) || "";
  }
  // Suggestions only save typing, so the filter works without them.
  const suggestions = byId("known-tags");
  byId("tag").addEventListener("focus", () =>
    api(`tags${queryOf({owner: textOf(form, "owner"), limit: "1000"})}`).then(
      (/** @type {{tags: TagTotals[]}} */ {tags}) =>
        suggestions.replaceChildren(...tags.map(({tag}) => element("option", {value: tag}))),
      () => {}));
}

/** @param {Place} place */
function returnTo({href, top}) {
  const link = byId("links").querySelector(`a[href="${CSS.escape(href)}"]`);
  if (!(link instanceof HTMLElement)) return false;
  link.focus();
  scrollBy(0, link.getBoundingClientRect().top - top);
  return true;
}

/**
 * Returns what loads the list afresh.
 * @param {Visit} visit
 */
export function setUpFinding(visit) {
  const {caller, domains, signal} = visit;
  const [list, more, found, errorPlace] = ["links", "more", "found", "find-error"].map(byId);
  const form = typed("find", HTMLFormElement);
  setUpFilters(visit, form);

  /**
   * Only the latest search may show what it finds.
   * @type {Search}
   */
  let search;

  /**
   * Adds rows up to `total`, and says whether it did.
   * @param {number} total
   */
  async function showUpTo(total) {
    const mine = search;
    more.onclick = null;
    const error = await mine.reach(total).catch((reason) => reason);
    if (mine !== search || signal.aborted) return false;
    list.append(...[...mine.links.values()].slice(list.children.length)
      .map((link) => listedLink(link, caller, mine.filter.owner)));
    more.hidden = mine.done;
    more.onclick = showMore;
    const own = caller.admin && !mine.filter.owner ? " of yours" : "";
    const nothing = mine.done ? `No links${own} found.` : `Nothing among the newest links${own}.`;
    found.textContent = error || mine.links.size > 0 ? "" : nothing;
    // An admin's list starts with their own links, and imported ones may have no owner.
    byId("everyones").hidden = !own || !found.textContent;
    byId("everyones").setAttribute("href", addressWith({owner: "*"}));
    showError(errorPlace, error);
    return !error;
  }

  async function showMore() {
    const rows = list.children.length;
    const next = await showUpTo(rows + PAGE_SIZE) && list.querySelectorAll("a.name")[rows];
    if (next instanceof HTMLElement) next.focus();
  }

  /** @param {Place | null} place */
  async function restart(place) {
    const filter = Object.fromEntries(FILTERS.map((name) => [name, textOf(form, name)]));
    history.replaceState(place, "", `#/${queryOf(filter)}`);
    const {tag, owner, domain} = filter;
    byId("tag-clicks").textContent = tag && `Clicks on “${tag}”`;
    byId("tag-clicks").setAttribute("href", `#/clicks${queryOf({tag, owner, domain})}`);
    search = new Search(filter, domains);
    list.replaceChildren();
    more.hidden = byId("everyones").hidden = true;
    found.textContent = "Searching…";
    if (!await showUpTo(place ? place.rows : PAGE_SIZE) || !place || returnTo(place)) return;
    // Links that were made meanwhile have pushed it down.
    if (await showUpTo(place.rows + PAGE_SIZE)) returnTo(place);
  }

  list.addEventListener("click", ({target}) => {
    const row = target instanceof HTMLAnchorElement && target.closest("li");
    const link = row && row.querySelector("a.name");
    if (!link) return;
    history.replaceState({rows: list.children.length, href: link.getAttribute("href"),
      top: link.getBoundingClientRect().top}, "");
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    restart(null);
  });
  for (const menu of form.querySelectorAll("select")) menu.onchange = () => restart(null);
  restart(history.state);
  return () => void restart(null);
}
