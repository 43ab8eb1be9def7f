// The fields that creating and editing a link share, in a form and in words.

import {byId} from "./dom.js";
import {counted, moment} from "./format.js";
import {fill} from "./forms.js";
import {conditionsOf, fillRules, readRule} from "./rules.js";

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
  forward_path: ["Paths", (/** @type {boolean} */ on) => on ? "Forwarded" : "Not forwarded"],
  forward_query: ["Query string", (/** @type {boolean} */ on) => on ? "Forwarded" : "Dropped"],
  query_merge: ["Same names in the query",
    (/** @type {string} */ how) => how === "replace" ? "Replaced" : "Added"],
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

// Commas separate the tags, so a tag that has one is written in quotes.
const TAG = /\s*(?:"((?:[^"]|"")*)"\s*(?=,|$)|([^,]+))/g;

/** @param {string[]} tags */
const tagsText = (tags) =>
  tags.map((tag) => /,|^"/.test(tag) ? `"${tag.replace(/"/g, '""')}"` : tag).join(", ");

/** @param {string} text */
function tagsIn(text) {
  const tags = [...text.matchAll(TAG)].map(([, quoted, plain]) =>
    plain ? plain.trim() : quoted.replace(/""/g, '"'));
  return [...new Set(tags.filter(Boolean))];
}

/**
 * A form's values as the body of a create or an edit.
 * @param {Values} values @returns {Values}
 */
export const readLinkFields = (values) => ({
  ...Object.fromEntries(Object.entries(values).filter(([name]) => !name.startsWith("rules["))),
  tags: tagsIn(values.tags || ""),
  forward_query: values.query_merge !== null,
  query_merge: values.query_merge || "append",
  status: Number(values.status) || null,
  rules: [...byId("rule-editors").children].map((_, i) => readRule(values, i)),
});

/** @param {HTMLFormElement} form @param {Values} link */
export function fillLinkFields(form, link) {
  fill(form, {...link, tags: tagsText(link.tags),
    query_merge: link.forward_query ? link.query_merge : null});
  fillRules(link.rules);
}
