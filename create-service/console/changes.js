// The dialogs that change a link. Each calls `then` once the change is committed.

import {api, ApiError, linkPath} from "./api.js";
import {copyOf} from "./dom.js";
import {ask, difference, input, same, textOf, urlInput} from "./forms.js";
import {inWords} from "./history.js";
import {fillLinkFields, readLinkFields} from "./link_fields.js";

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
    fields: [urlInput("Destination", {name: "url", required: ""}), copyOf("link-fields-part")]});

  /** @type {{stored: Link, asRead: Record<string, any>}} */
  let start;
  const startFrom = (/** @type {Link} */ stored) => {
    fillLinkFields(form, stored);
    start = {stored, asRead: readLinkFields(form)};
  };
  startFrom(link);

  /**
   * Puts both people's changes into the form, and says where they conflict.
   * @param {Record<string, any>} changes @param {Link} latest
   */
  function catchUp(changes, latest) {
    if (latest.state === "erased") return "This link was erased while you were editing it.";
    const base = start.asRead;
    startFrom(latest);
    const conflicts = Object.entries(changes).flatMap(([field, mine]) => {
      const both = merged(field, base[field], mine, start.asRead[field]);
      if (both !== undefined) changes[field] = both;
      const [name, theirs, yours] = inWords(field, start.asRead[field], mine);
      return both === undefined ? [`${name}: theirs is “${theirs}”, and yours “${yours}”.`] : [];
    });
    fillLinkFields(form, {...latest, ...changes});
    const advice = conflicts.length > 0 ?
      "The form has yours there, and their other changes. Saving again replaces theirs." :
      "The form now has their changes and yours. Check it, and save again.";
    return ["Someone changed this link while you were editing.", ...conflicts, advice].join("\n");
  }

  async function save() {
    const body = difference(start.asRead, readLinkFields(form));
    if (Object.keys(body).length === 0) return;
    try {
      await api(linkPath(link),
        {method: "PATCH", body, headers: {"If-Match": `"${start.stored.revision}"`}});
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 412) throw error;
      throw new Error(catchUp(body, await api(linkPath(link))));
    }
  }
}

/** @type {Change} */
export function handOver(link, then) {
  ask({title: "Hand this link over?", verb: "Hand over", then,
    about: CLICKS_AFTER_HANDOVER,
    fields: [input("New owner", {name: "owner", required: "", autocapitalize: "off"})],
    action: (form) =>
      api(linkPath(link), {method: "PATCH", body: {owner: textOf(form, "owner")}})});
}

/**
 * @param {string} verb @param {string} method @param {string} part @param {string} about
 * @returns {Change}
 */
const withReason = (verb, method, part, about) => (link, then) => {
  ask({title: `${verb} this link?`, verb, about, danger: verb !== "Restore", then,
    fields: [input("Reason (optional)", {id: "reason", name: "reason"})],
    action: (form) =>
      api(linkPath(link, part), {method, body: {reason: textOf(form, "reason") || null}})});
};

export const disable = withReason("Disable", "DELETE", "",
  "Visitors will be told that it is gone. Only an admin can restore it.");
export const restore = withReason("Restore", "POST", "/restore", "It will redirect again.");
export const erase = withReason("Erase", "POST", "/erase",
  "Its destinations, title and tags are removed, from its history too. The code stays taken. " +
  "This cannot be undone. The reason is kept, so leave secrets out of it.");
