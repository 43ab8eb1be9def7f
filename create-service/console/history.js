// Who changed a link, when, and from what to what.

import {byId, element} from "./dom.js";
import {counted, moment} from "./format.js";
import {conditionsOf} from "./rules.js";

const ACTIONS = {edit: "Edited", transfer: "Handed over", disable: "Disabled", restore: "Restored",
  erase: "Erased"};

/**
 * Each field's name, and how its value reads.
 * @type {Record<string, [string, Function]>}
 */
const FIELDS = {
  url: ["Destination", String],
  title: ["Title", String],
  tags: ["Tags", (/** @type {string[]} */ tags) => tags.join(", ")],
  starts_at: ["Starts", moment],
  expires_at: ["Expires", moment],
  expired_url: ["Once expired, goes to", String],
  forward_path: ["Paths", (/** @type {boolean} */ on) => on ? "forwarded" : "not forwarded"],
  forward_query: ["Query string", (/** @type {boolean} */ on) => on ? "forwarded" : "dropped"],
  query_merge: ["Same names in the query",
    (/** @type {string} */ how) => how === "replace" ? "replaced" : "added"],
  status: ["Redirect", String],
  cdn_ttl: ["CDN lifetime", (/** @type {number} */ seconds) => counted(seconds, "second")],
  rules: ["Rules", (/** @type {Rule[]} */ rules) =>
    rules.map((rule) => `${conditionsOf(rule)}: ${rule.url}`).join("\n")],
  owner: ["Owner", String],
};

/**
 * A field's name, and then each of the values, in words.
 * @param {string} field @param {unknown[]} values @returns {string[]}
 */
export function inWords(field, ...values) {
  const [name, describe] = FIELDS[field] || [field, String];
  return [name, ...values.map((value) => value !== null && describe(value) || "none")];
}

/** @param {string} field @param {{old: unknown, new: unknown}} change */
function changeLine(field, change) {
  const [name, before, after] = inWords(field, change.old, change.new);
  return element("p", {}, element("span", {class: "muted"}, `${name}: `),
    element("del", {}, before), " → ", element("ins", {}, after));
}

/** @param {string} what @param {string} how @param {string} at @param {(Node | string)[]} more */
const entry = (what, how, at, ...more) => element("li", {},
  element("p", {}, element("b", {}, what), how,
    element("span", {class: "muted"}, ` ${moment(at)}`)),
  ...more);

/** @param {Link} link @param {HistoryItem[]} history */
export function showHistory(link, history) {
  byId("history").replaceChildren(
    ...history.map(({action, by, at, reason, changes}) => entry(ACTIONS[action], ` by ${by}`, at,
      element("p", {}, reason || ""),
      ...Object.entries(changes || {}).map(([field, change]) => changeLine(field, change)))),
    entry("Created", link.key_id ? ` with the key ${link.key_id}` : "", link.created_at));
}
