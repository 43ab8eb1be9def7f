// Which links a search finds, a screenful at a time.

import {api, ApiError, linkPath, queryOf} from "./api.js";

const MAX_PAGE = 1000;
const MAX_TAG_BYTES = 100;
// A search for text reads a stretch of links for each page, and may find nothing in it.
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
export class Search {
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
     * The lists that are left to read, each with its place.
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
   * Reads on until `total` links are found, or it is time to ask.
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
