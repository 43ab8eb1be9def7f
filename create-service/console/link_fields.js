// The fields that creating and editing a link share.

import {destinationOf} from "./destination.js";
import {fieldOf, textOf, timeOf, timeValue} from "./forms.js";
import {fillRules, readRules} from "./rules.js";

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

/** @param {HTMLFormElement} form @returns {LinkFields} */
export function readLinkFields(form) {
  const number = (/** @type {string} */ name) =>
    textOf(form, name) ? Number(textOf(form, name)) : null;
  return {
    url: destinationOf(fieldOf(form, "url")),
    title: textOf(form, "title") || null,
    tags: tagsIn(textOf(form, "tags")),
    starts_at: timeOf(form, "starts_at"),
    expires_at: timeOf(form, "expires_at"),
    expired_url: destinationOf(fieldOf(form, "expired_url")) || null,
    forward_path: fieldOf(form, "forward_path").checked,
    forward_query: textOf(form, "query_merge") !== "",
    query_merge: textOf(form, "query_merge") || "append",
    status: number("status"),
    cdn_ttl: number("cdn_ttl"),
    rules: readRules(form),
  };
}

/** @param {HTMLFormElement} form @param {LinkFields} link */
export function fillLinkFields(form, link) {
  fieldOf(form, "url").defaultValue = link.url || "";
  fieldOf(form, "expired_url").defaultValue = link.expired_url || "";
  fieldOf(form, "forward_path").checked = link.forward_path;
  const values = {
    url: link.url,
    title: link.title,
    tags: tagsText(link.tags),
    starts_at: timeValue(link.starts_at),
    expires_at: timeValue(link.expires_at),
    expired_url: link.expired_url,
    query_merge: link.forward_query ? link.query_merge : "",
    status: link.status,
    cdn_ttl: link.cdn_ttl,
  };
  for (const [name, value] of Object.entries(values)) {
    fieldOf(form, name).value = value === null ? "" : `${value}`;
  }
  fillRules(link.rules);
}
