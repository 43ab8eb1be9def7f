// The dialogs that change a link. Each calls `then` once the change is committed.

import {api, ApiError, linkPath} from "./api.js";
import {copyOf} from "./dom.js";
import {ask, input, textOf} from "./forms.js";
import {fillLinkFields, readLinkFields} from "./link_fields.js";

/** @typedef {(link: Link, then: () => void) => void} Change */

/** @param {Link} link @param {object} body */
const patch = (link, body) =>
  api(linkPath(link), {method: "PATCH", body, headers: {"If-Match": `"${link.revision}"`}});

/** @param {Record<string, any>} before @param {Record<string, any>} after */
const difference = (before, after) => Object.fromEntries(Object.entries(after)
  .filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name])));

/** @type {Change} */
export function edit(link, then) {
  const destination = input("Destination",
    {name: "url", required: "", inputmode: "url", autocapitalize: "off", spellcheck: "false"});
  destination.className = "whole";
  const form = ask({title: "Edit this link", verb: "Save", action: save, then,
    about: "The short link and its QR code stay the same.",
    fields: [destination, copyOf("link-fields-part")]});

  // The form rounds some values, such as times to the minute. So only the fields that differ from
  // how it first read are sent.
  /** @type {{stored: Link, asRead: LinkFields}} */
  let start;
  const startFrom = (/** @type {Link} */ stored) => {
    fillLinkFields(form, stored);
    start = {stored, asRead: readLinkFields(form)};
  };
  startFrom(link);

  async function save() {
    const changes = difference(start.asRead, readLinkFields(form));
    if (Object.keys(changes).length === 0) return;
    try {
      await patch(start.stored, changes);
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 412) throw error;
      startFrom(await api(linkPath(link)));
      fillLinkFields(form, {...start.stored, ...changes});
      throw new Error("Someone changed this link while you were editing. The form now has your " +
        "changes on top of theirs. Check it, and save again.");
    }
  }
}

/** @type {Change} */
export function handOver(link, then) {
  ask({title: "Hand this link over?", verb: "Hand over", then,
    about: "The new owner also gets its clicks and its history.",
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
