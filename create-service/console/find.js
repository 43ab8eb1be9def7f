// The list of links, and its filters.

import {addressWith, api, ApiError, linkPath, queryOf} from "./api.js";
import {byId, element, linkTo, showError, typed} from "./dom.js";
import {fill} from "./forms.js";
import {addChoices, listedLink, setUpMenus} from "./list.js";

const PAGE_SIZE = 25;
const MAX_PAGE = 1000;
const MAX_TAG_BYTES = 100;
// The API checks a limited number of links for each page, so a search may get many empty pages.
const PAGES_PER_TRY = 10;

/**
 * The link whose short URL or code is `text`, however old and whoever's it is. What an edge ignores
 * at the end of a pasted link is ignored here too.
 * @param {string} text @param {Domain[]} domains
 * @returns {Promise<Link | null>}
 */
async function namedLink(text, domains) {
  const bare = (/** @type {string} */ url) => url.replace(/^https?:\/\//i, "");
  const home = domains.find(({base_url}) =>
    bare(text).toLowerCase().startsWith(`${bare(base_url).toLowerCase()}/`));
  try {
    const path = home ? decodeURIComponent(
      bare(text).slice(bare(home.base_url).length + 1).replace(/[?#].*/, "")) : text;
    const code = path.replace(/[/.,;:!)+]+$/, "");
    if (!code || code.length > 128) return null;
    return await api(linkPath({code, domain: home ? home.domain : ""}));
  } catch (error) {
    if (error instanceof URIError) return null;
    if (error instanceof ApiError && error.status === 404) return null;
    throw error;
  }
}

/** Finds the link that the text names, then those with it as a tag, then those that contain it. */
class Search {
  /** @param {Record<string, string>} filter @param {Domain[]} domains */
  constructor(filter, domains) {
    this.filter = filter;
    this.domains = domains;
    /**
     * Everything found so far, by short URL.
     * @type {Map<string, Link>}
     */
    this.links = new Map();
    /**
     * The queries that are left to read, each with its cursor.
     * @type {Record<string, string>[]}
     */
    this.lists = [{...filter, order: filter.owner === "*" ? "newest" : ""}];
    if (filter.q && !filter.tag && new Blob([filter.q]).size <= MAX_TAG_BYTES) {
      this.lists.unshift({...this.lists[0], q: "", tag: filter.q});
    }
  }

  get done() {
    return this.lists.length === 0;
  }

  /**
   * Reads on until `total` links are found, or PAGES_PER_TRY pages have been read.
   * @param {number} total
   */
  async reach(total) {
    const named = this.links.size === 0 && await namedLink(this.filter.q, this.domains);
    if (named && [named.state, ""].includes(this.filter.state)) {
      this.links.set(named.short_url, named);
    }
    for (let tries = 0; tries < PAGES_PER_TRY && !this.done && this.links.size < total; tries++) {
      const limit = `${Math.min(total - this.links.size, MAX_PAGE)}`;
      /** @type {LinkPage} */
      const page = await api(`links${queryOf({...this.lists[0], limit})}`);
      for (const link of page.links) this.links.set(link.short_url, link);
      if (page.next_cursor) this.lists[0].cursor = page.next_cursor;
      else this.lists.shift();
    }
  }
}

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
  const {q = "", state = "", tag = ""} = Object.fromEntries(visit.query);
  fill(form, {q, state, key, tag});
  // Suggestions only save typing, so the filter works without them.
  const suggestions = byId("known-tags");
  byId("tag").addEventListener("focus", () =>
    api(`tags${queryOf({owner: form.owner.value, limit: "1000"})}`).then(
      (/** @type {{tags: TagTotals[]}} */ {tags}) =>
        suggestions.replaceChildren(...tags.map(({tag}) => element("option", {value: tag}))),
      () => {}));
}

/** @param {Place} place */
function returnTo({href, top}) {
  const link = linkTo(byId("links"), href);
  if (!link) return false;
  link.focus();
  scrollBy(0, link.getBoundingClientRect().top - top);
  return true;
}

/**
 * Returns a function that loads the list afresh.
 * @param {Visit} visit
 */
export function setUpFinding(visit) {
  const {caller, domains, signal} = visit;
  const [list, more, found, errorPlace] = ["links", "more", "found", "find-error"].map(byId);
  const form = typed("find", HTMLFormElement);
  setUpFilters(visit, form);

  /** @type {Search} the latest, which alone may show what it finds */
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
    const filter = Object.fromEntries(
      [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]));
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
