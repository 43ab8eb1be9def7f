// The fields that creating and editing a link share, in a form and in words.

import {ApiError} from "./api.js";
import {button, byId, element} from "./dom.js";
import {counted, moment} from "./format.js";
import {checkboxes, fill, input, URL_FIELD} from "./forms.js";

const MAX_RULES = 16;

/** @type {Record<string, Record<string, string>>} */
const CHOICES = {
  os: {ios: "iOS", android: "Android", windows: "Windows", macos: "macOS", linux: "Linux",
    chromeos: "ChromeOS"},
  device: {desktop: "Desktop", mobile: "Phone", tablet: "Tablet", other: "Other"},
};

/** @type {Record<string, string>} */
const CONDITIONS = {os: "System", device: "Device", country: "Country", language: "Language"};

/**
 * As "System is iOS or macOS, and country is DE".
 * @param {Rule} rule
 */
export function conditionsOf({when}) {
  const words = Object.entries(CONDITIONS).filter(([name]) => when[name]).map(([name, word], i) => {
    const values = when[name].map((value) => (CHOICES[name] || {})[value] || value);
    return `${i ? word.toLowerCase() : word} is ${values.join(" or ")}`;
  }).join(", and ");
  if (!when.percent) return words;
  return words ? `${words}, for ${when.percent}% of visitors` : `${when.percent}% of visitors`;
}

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

/**
 * Fields are named as the API names them, so that its errors find them.
 * @param {Rule} rule
 */
function ruleEditor({when, url}) {
  const editor = element("fieldset", {class: "rule fields"}, element("legend", {}),
    checkboxes("System", "rules[].when.os", Object.entries(CHOICES.os)),
    checkboxes("Device", "rules[].when.device", Object.entries(CHOICES.device)),
    input("Country", "rules[].when.country", {placeholder: "Any, or codes such as DE, AT"}),
    input("Language", "rules[].when.language", {placeholder: "Any, or such as de, pt-BR"}),
    input("Share of visitors, in percent", "rules[].when.percent",
      {type: "number", min: "1", max: "100", placeholder: "All"}),
    input("Goes to", "rules[].url", {...URL_FIELD, required: "", value: url}),
    element("div", {class: "row whole"},
      button("Move up", () => change(() => editor.after(editor.previousSibling || "")), "small up"),
      button("Remove", () => change(() => editor.remove()), "small remove")));
  for (const [name, value] of Object.entries(when)) fill(editor, {[`rules[].when.${name}`]: value});
  return editor;
}

/**
 * Numbers the rules after `rearrange`.
 * @param {() => void} rearrange
 */
function change(rearrange) {
  const editors = byId("rule-editors");
  rearrange();
  [...editors.children].forEach((editor, i) => {
    editor.children[0].textContent = `Rule ${i + 1}`;
    for (const up of editor.querySelectorAll(".up")) up.toggleAttribute("hidden", i === 0);
    for (const field of editor.querySelectorAll("input")) {
      field.name = field.name.replace(/\[\d*\]/, `[${i}]`);
    }
  });
  byId("add-rule").hidden = editors.children.length >= MAX_RULES;
  editors.dispatchEvent(new Event("input", {bubbles: true}));
}

/** @param {Rule[]} rules */
export function fillRules(rules) {
  change(() => byId("rule-editors").replaceChildren(...rules.map(ruleEditor)));
  byId("add-rule").onclick = () => {
    const editor = ruleEditor({when: {}, url: ""});
    change(() => byId("rule-editors").append(editor));
    editor.querySelectorAll("input")[0].focus();
  };
}

/** @param {Values} values @param {number} i @returns {Rule} */
function readRule(values, i) {
  /** @type {Values} */
  const when = {};
  for (const name of [...Object.keys(CONDITIONS), "percent"]) {
    const value = values[`rules[${i}].when.${name}`];
    const condition = typeof value === "string" ? value.split(/[\s,]+/).filter(Boolean) : value;
    if (condition && condition.length !== 0) when[name] = condition;
  }
  if (Object.keys(when).length > 0) return {when, url: values[`rules[${i}].url`]};
  throw new ApiError(`Rule ${i + 1} needs a system, a device, a country, a language or a share.`,
    400, `rules[${i}].when`);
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
