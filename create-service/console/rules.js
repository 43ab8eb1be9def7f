// A link's rules: in words, and as a part of a form.

import {ApiError} from "./api.js";
import {destinationOf} from "./destination.js";
import {button, byId, element} from "./dom.js";
import {checkboxes, fieldOf, input, textOf, tickedIn, urlInput} from "./forms.js";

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
 * Fields are named as the API names them, so that its errors find them.
 * @param {Rule} rule
 */
function ruleEditor({when, url}) {
  const ticks = (/** @type {string} */ name) => checkboxes(CONDITIONS[name], `rules[].when.${name}`,
    Object.entries(CHOICES[name]), when[name] || []);
  const list = (/** @type {string} */ name, /** @type {string} */ placeholder) =>
    input(CONDITIONS[name],
      {name: `rules[].when.${name}`, placeholder, value: (when[name] || []).join(", ")});
  const editor = element("fieldset", {class: "rule fields"}, element("legend", {}),
    ticks("os"), ticks("device"),
    list("country", "Any, or codes such as DE, AT"), list("language", "Any, or such as de, pt-BR"),
    input("Share of visitors, in percent", {name: "rules[].when.percent", type: "number", min: "1",
      max: "100", placeholder: "All", value: `${when.percent || ""}`}),
    urlInput("Goes to", {name: "rules[].url", value: url, required: ""}),
    element("div", {class: "row whole"},
      button("Move up", () => change(() => editor.after(editor.previousSibling || "")), "small up"),
      button("Remove", () => change(() => editor.remove()), "small remove")));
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

/** @param {HTMLFormElement} form @returns {Rule[]} */
export function readRules(form) {
  return [...byId("rule-editors").children].map((_, i) => {
    const conditions = Object.keys(CONDITIONS).map((name) => {
      const field = `rules[${i}].when.${name}`;
      return {name, values: name in CHOICES ? tickedIn(form, field) :
        textOf(form, field).split(/[\s,]+/).filter(Boolean)};
    }).filter(({values}) => values.length > 0);
    /** @type {Rule["when"]} */
    const when = Object.fromEntries(conditions.map(({name, values}) => [name, values]));
    const percent = Number(textOf(form, `rules[${i}].when.percent`));
    if (percent) when.percent = percent;
    if (Object.keys(when).length === 0) {
      throw new ApiError(
        `Rule ${i + 1} needs a system, a device, a country, a language or a share.`,
        400, `rules[${i}].when`);
    }
    return {when, url: destinationOf(fieldOf(form, `rules[${i}].url`))};
  });
}
