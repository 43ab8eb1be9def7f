// A link's rules: in words, and as a part of a form.

import {ApiError} from "./api.js";
import {button, byId, element} from "./dom.js";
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
      button("Move up", () => renumberAfter(() => editor.after(editor.previousSibling || "")),
        "small up"),
      button("Remove", () => renumberAfter(() => editor.remove()), "small remove")));
  for (const [name, value] of Object.entries(when)) fill(editor, {[`rules[].when.${name}`]: value});
  return editor;
}

/**
 * Calls `rearrange`, and then numbers the rules and their fields by their new places.
 * @param {() => void} rearrange
 */
function renumberAfter(rearrange) {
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
  renumberAfter(() => byId("rule-editors").replaceChildren(...rules.map(ruleEditor)));
  byId("add-rule").onclick = () => {
    const editor = ruleEditor({when: {}, url: ""});
    renumberAfter(() => byId("rule-editors").append(editor));
    editor.querySelectorAll("input")[0].focus();
  };
}

/** @param {Values} values @param {number} i @returns {Rule} */
export function readRule(values, i) {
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
