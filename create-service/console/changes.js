// The dialogs that change a link. Each calls `then` once the change is committed.

import {api, linkPath} from "./api.js";
import {copyOf} from "./dom.js";
import {ask, difference, input, OWNER_FIELD, same, URL_FIELD, valuesOf} from "./forms.js";
import {fillLinkFields, inWords, readLinkFields} from "./link_fields.js";

/** @typedef {(link: Link, then: () => void) => void} Change */

export const CLICKS_AFTER_HANDOVER = "A link keeps its own clicks and history. On the Clicks " +
  "page, its past clicks stay in the chart of the former owner.";

/**
 * A field's value with two people's changes to `base`, or undefined if they conflict.
 * @param {string} field @param {any} base @param {any} mine @param {any} theirs
 */
function merged(field, base, mine, theirs) {
  if (same(theirs, base) || same(theirs, mine)) return mine;
  if (field === "tags") {
    return [...new Set([...theirs, ...mine])].filter((tag) =>
      !base.includes(tag) || (mine.includes(tag) && theirs.includes(tag)));
  }
  if (field !== "rules") return undefined;
  // The order of rules matters, so only those that were added at the end can join another list.
  for (const [kept, longer] of [[theirs, mine], [mine, theirs]]) {
    if (same(longer.slice(0, base.length), base)) return [...kept, ...longer.slice(base.length)];
  }
  return undefined;
}

/** @type {Change} */
export function edit(link, then) {
  const form = ask({title: "Edit this link", verb: "Save", action: save, then,
    about: "The short link and its QR code stay the same.",
    fields: [input("Destination", "url", {...URL_FIELD, required: ""}),
      copyOf("link-fields-part")]});

  /** @param {Link} stored */
  function show(stored) {
    fillLinkFields(form, stored);
    return {revision: stored.revision, values: readLinkFields(valuesOf(form))};
  }
  // What the form held before the user changed it.
  let start = show(link);

  /**
   * Puts both people's changes into the form, and says where they conflict.
   * @param {Values} changes @param {Link} latest
   */
  function catchUp(changes, latest) {
    if (latest.state === "erased") return "This link was erased while you were editing it.";
    const base = start.values;
    start = show(latest);
    const conflicts = Object.entries(changes).flatMap(([field, mine]) => {
      const both = merged(field, base[field], mine, start.values[field]);
      if (both !== undefined) changes[field] = both;
      const [name, theirs, yours] = inWords(field, start.values[field], mine);
      return both === undefined ? [`${name}: theirs is “${theirs}”, and yours “${yours}”.`] : [];
    });
    fillLinkFields(form, {...latest, ...changes});
    const advice = conflicts.length > 0 ?
      "The form has yours there, and their other changes. Saving again replaces theirs." :
      "The form now has their changes and yours. Check it, and save again.";
    return ["Someone changed this link while you were editing.", ...conflicts, advice].join("\n");
  }

  /** @param {Values} values */
  async function save(values) {
    const body = difference(start.values, readLinkFields(values));
    if (Object.keys(body).length === 0) return;
    const headers = {"If-Match": `"${start.revision}"`};
    await api(linkPath(link), {method: "PATCH", body, headers}).catch(async (error) => {
      throw error.status === 412 ? new Error(catchUp(body, await api(linkPath(link)))) : error;
    });
  }
}

/** @type {Change} */
export function handOver(link, then) {
  ask({title: "Hand this link over?", verb: "Hand over", about: CLICKS_AFTER_HANDOVER, then,
    fields: [input("New owner", "owner", OWNER_FIELD)],
    action: (body) => api(linkPath(link), {method: "PATCH", body})});
}

/**
 * @param {string} verb @param {string} method @param {string} part @param {string} about
 * @returns {Change}
 */
const withReason = (verb, method, part, about) => (link, then) => ask({verb, about, then,
  title: `${verb} this link?`, fields: [input("Reason (optional)", "reason", {id: "reason"})],
  action: (body) => api(linkPath(link, part), {method, body})});

export const disable = withReason("Disable", "DELETE", "",
  "Visitors will be told that it is gone. Only an admin can restore it.");
export const restore = withReason("Restore", "POST", "/restore", "It will redirect again.");
export const erase = withReason("Erase", "POST", "/erase",
  "Its destinations, title and tags are removed, from its history too. The code stays taken. " +
  "This cannot be undone. The reason is kept, so leave secrets out of it.");
