// The list of links, and searching it.

import {api, ApiError, linkPath, queryOf} from "./api.js";
import {badge, byId, element, showError, typed} from "./dom.js";
import {day, shortName} from "./format.js";

const PAGE_SIZE = 25;
// A search reads a stretch of links for each page, and may find nothing in it.
const PAGES_PER_TRY = 10;

/** @param {Link} link @param {Caller} caller */
function linkItem(link, caller) {
  const href = `#/link${queryOf({code: link.code, domain: link.domain})}`;
  const about = [link.owner === caller.owner ? "" : link.owner, link.title, link.url];
  return element("li", {},
    element("div", {class: "grow"},
      element("a", {href}, shortName(link)),
      element("p", {class: "muted"}, about.filter(Boolean).join(" · "))),
    link.state === "active" ? "" : badge(link.state),
    element("time", {class: "muted", datetime: link.created_at}, day(link.created_at)));
}

/**
 * The link whose short URL or code is exactly `text`, however old and whoever's it is.
 * @param {string} text @param {Domain[]} domains
 * @returns {Promise<Link | null>}
 */
async function namedLink(text, domains) {
  const bare = (/** @type {string} */ url) => url.replace(/^https?:\/\//i, "");
  const home = domains.find(({base_url}) =>
    bare(text).toLowerCase().startsWith(`${bare(base_url).toLowerCase()}/`));
  try {
    const code = home ? decodeURIComponent(
      bare(text).slice(bare(home.base_url).length + 1).replace(/[/+]*([?#].*)?$/, "")) : text;
    if (/^\.*$/.test(code) || code.length > 128) return null;
    return await api(linkPath({code, domain: home ? home.domain : ""}));
  } catch (error) {
    if (error instanceof URIError) return null;
    if (error instanceof ApiError && error.status === 404) return null;
    throw error;
  }
}

/**
 * The next screenful. An empty cursor is the start, and in the result the end.
 * @param {Record<string, string>} filter @param {string} from
 */
async function nextLinks(filter, from) {
  /** @type {Link[]} */
  const links = [];
  let cursor = from;
  for (let tries = 0; tries < PAGES_PER_TRY && links.length < PAGE_SIZE; tries++) {
    /** @type {LinkPage} */
    const page = await api(`links${queryOf({...filter, cursor, limit: `${PAGE_SIZE}`})}`);
    links.push(...page.links);
    cursor = page.next_cursor || "";
    if (!cursor) break;
  }
  return {links, cursor};
}

/**
 * Returns what loads the list afresh.
 * @param {Visit} visit
 */
export function setUpFinding({caller, domains, query, signal}) {
  const [list, more, found, errorPlace] = ["links", "more", "found", "find-error"].map(byId);
  const fields = [typed("q", HTMLInputElement), typed("state", HTMLSelectElement),
    typed("whose", HTMLSelectElement)];
  for (const field of fields) field.value = query.get(field.name) || "";
  byId("whose").hidden = !caller.admin;

  // Only the latest load may show what it found.
  let latest = 0;

  /** @param {Record<string, string>} filter @param {string} from @param {Set<string>} shown */
  async function load(filter, from, shown) {
    const mine = ++latest;
    try {
      const [named, {links, cursor}] =
        await Promise.all([from ? null : namedLink(filter.q, domains), nextLinks(filter, from)]);
      if (mine !== latest) return;
      if (named && [named.state, ""].includes(filter.state)) links.unshift(named);
      const items = links.filter(({short_url}) => !shown.has(short_url) && shown.add(short_url))
        .map((link) => linkItem(link, caller));
      if (!from) list.replaceChildren();
      list.append(...items);
      const first = from && items.length > 0 && items[0].querySelector("a");
      if (first) first.focus();
      more.hidden = !cursor;
      more.onclick = () => load(filter, cursor, shown);
      const nothing = cursor ? "Nothing among the newest links." : "No links found.";
      found.textContent = shown.size > 0 ? "" : nothing;
      showError(errorPlace, null);
    } catch (error) {
      if (mine === latest) showError(errorPlace, error);
    }
  }

  function restart() {
    if (signal.aborted) return;
    const filter = Object.fromEntries(fields.map(({name, value}) => [name, value.trim()]));
    // So that Back returns to this search.
    history.replaceState(null, "", `#/${queryOf(filter)}`);
    more.hidden = true;
    load(filter, "", new Set());
  }

  byId("find").addEventListener("submit", (event) => {
    event.preventDefault();
    restart();
  });
  for (const select of fields.slice(1)) select.addEventListener("change", restart);
  restart();
  return restart;
}
