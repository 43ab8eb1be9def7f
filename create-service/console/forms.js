// Forms and dialogs: their fields, their values, and what is wrong, in their own words.

import {api, ApiError} from "./api.js";
import {destinationOf} from "./destination.js";
import {byId, copyOf, element, notify, showError, typed} from "./dom.js";
import {localTime} from "./format.js";

/**
 * What the forms call the API's fields.
 * @type {Record<string, string>}
 */
const FIELD_WORDS = {
  url: "the destination", alias: "the alias", title: "the title", starts_at: "the start",
  expires_at: "the expiry", cdn_ttl: "the CDN lifetime", query_merge: "the query setting",
  forward_query: "query forwarding", base_url: "the address", ignore_case: "ignoring case",
  key: "the key", owner: "the owner", from: "the present owner", to: "the new owner",
  reason: "the reason", os: "the system", device: "the device", country: "the country",
  language: "the language", percent: "the share", expired_url: "the address for after expiry",
  forward_path: "path forwarding", root_url: "the address for the bare domain",
  not_found_url: "the address for unknown codes", owners: "the list of owners",
};

/**
 * The API starts a message with the field at fault, and may name others, such as starts_at.
 * @param {Error} error
 */
function inFormWords(error) {
  if (!(error instanceof ApiError) || !error.message.startsWith(error.field)) return error.message;
  const [, rule, name] = /^(?:rules\[(\d+)\]\.(?:when\.)?)?(.*)/.exec(error.field) || [];
  const rest = error.message.slice(error.field.length)
    .replace(/\b[a-z]+_[a-z_]+\b/g, (other) => FIELD_WORDS[other] || other);
  return `${rule ? `in rule ${Number(rule) + 1}, ` : ""}${FIELD_WORDS[name] || name}${rest}`;
}

/** @param {unknown} one @param {unknown} other */
export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/**
 * A form may be out of date, and rounds some values, such as times to the minute. So only the
 * fields that the user has changed are sent.
 * @param {Values} before @param {Values} after
 */
export const difference = (before, after) =>
  Object.fromEntries(Object.entries(after).filter(([name, value]) => !same(value, before[name])));

/**
 * The form's fields by name, as the API takes them. An empty field is null, and a group of
 * checkboxes is the list of those ticked.
 * @param {HTMLFormElement} form
 */
export function valuesOf(form) {
  /** @type {Values} */
  const values = {};
  for (const field of fieldsOf(form)) {
    const {name, type, checked} = field;
    const text = field.value.trim();
    if (field.closest(".choices")) values[name] = new FormData(form).getAll(name);
    else if (type === "checkbox") values[name] = checked;
    else if (!text) values[name] = null;
    else if (type === "number") values[name] = Number(text);
    else if (type === "datetime-local") values[name] = new Date(text).toISOString();
    else values[name] = field.inputMode === "url" ? destinationOf(field) : text;
  }
  return values;
}

/**
 * The inverse, for the fields that `values` names.
 * @param {HTMLElement} form or a part of one @param {Values} values
 */
export function fill(form, values) {
  for (const field of fieldsOf(form).filter(({name}) => name in values)) {
    const value = values[field.name];
    if (field.closest(".choices")) field.checked = value.includes(field.value);
    else if (field.type === "checkbox") field.checked = value;
    else if (value && field.type === "datetime-local") field.value = localTime(new Date(value));
    else field.value = field.defaultValue = [value].flat().join(", ");
  }
}

/** @param {HTMLElement} form */
const fieldsOf = (form) =>
  /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("input, select")]);

/** @param {string} label @param {string} name @param {Record<string, string>} attributes */
export const input = (label, name, attributes = {}) =>
  element("label", attributes.inputmode === "url" ? {class: "whole"} : {}, label,
    element("input", {name, autocomplete: "off", ...attributes}));

// Attributes for input().
export const URL_FIELD = {inputmode: "url", autocapitalize: "off", spellcheck: "false"};
export const OWNER_FIELD = {required: "", autocapitalize: "off"};

/** @param {string} label @param {string} name @param {string} [value] */
export const checkbox = (label, name, value = "on") =>
  element("label", {class: "check"}, element("input", {type: "checkbox", name, value}), label);

/** @param {string} legend @param {string} name @param {string[][]} choices values and labels */
export const checkboxes = (legend, name, choices) =>
  element("fieldset", {class: "whole choices"}, element("legend", {}, legend),
    ...choices.map(([value, label]) => checkbox(label, name, value)));

/**
 * Throws for the first field that the browser finds invalid. The browser's own report would be
 * silent about a field inside a closed <details>.
 * @param {HTMLFormElement} form
 */
export function checkFields(form) {
  const field = form.querySelector("input:invalid");
  if (!(field instanceof HTMLInputElement)) return;
  const range = field.max ? `from ${field.min} to ${field.max}` : `${field.min} or more`;
  let fault = field.type === "number" ? `must be a whole number, ${range}` : "is missing";
  if (field.type === "datetime-local") fault = "needs a whole date and time, with a 4-digit year";
  throw new ApiError(`${field.name} ${fault}`, 400, field.name);
}

/**
 * Returns a function that shows an error, beside its field if it has one. Null clears the error.
 * @param {HTMLFormElement} form @param {HTMLElement} place
 */
export function errorsOf(form, place) {
  const home = document.createTextNode("");
  place.before(home);
  form.noValidate = true;
  const clear = () => {
    showError(place, null);
    for (const field of form.elements) {
      field.removeAttribute("aria-invalid");
      field.removeAttribute("aria-describedby");
    }
  };
  // An error at a field is about what that field held, so it goes when the form is changed.
  form.addEventListener("input", () => form.querySelector("[aria-invalid]") && clear());

  return (/** @type {Error | null} */ error) => {
    clear();
    home.after(place);
    showError(place, error && new Error(inFormWords(error)));
    const name = error instanceof ApiError ? error.field.replace(/\[\d+\]$/, "") : "";
    const field = [name, name.replace(/\.when$/, ".when.os"), name.replace(/\[.*/, "")]
      .map((near) => form.querySelector(`[name="${CSS.escape(near)}"]`)).find(Boolean);
    if (!(field instanceof HTMLElement)) return place.scrollIntoView({block: "nearest"});
    const details = field.closest("details");
    if (details) details.open = true;
    const holder = field.closest("label:not(.check), fieldset");
    if (holder) holder.append(place);
    else (field.parentElement || field).after(place);
    field.setAttribute("aria-invalid", "true");
    field.setAttribute("aria-describedby", place.id);
    field.focus();
    place.scrollIntoView({block: "nearest"});
  };
}

/**
 * Runs `action` on a submit, unless it is running already.
 * @param {HTMLFormElement} form @param {HTMLElement} errorPlace
 * @param {(values: Values) => Promise<void>} action
 */
export function onSubmit(form, errorPlace, action) {
  const report = errorsOf(form, errorPlace);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.hasAttribute("aria-busy")) return;
    form.setAttribute("aria-busy", "true");
    report(null);
    try {
      checkFields(form);
      await action(valuesOf(form));
    } catch (error) {
      report(/** @type {Error} */ (error));
    }
    form.removeAttribute("aria-busy");
  });
}

const DANGEROUS_VERBS = ["Disable", "Erase", "Remove", "Revoke"];

/**
 * Asks in a dialog, which is built afresh so that it holds nothing from an earlier time. It closes
 * once `action` has succeeded, and `then` follows.
 * @param {Question & {verb: string, action: (values: Values) => Promise<any>}} question
 */
export function ask({title, about = "", fields = [], values = {}, verb, action, then}) {
  for (const earlier of document.querySelectorAll("dialog")) earlier.remove();
  byId("view").append(copyOf("dialog-part"));
  const dialog = typed("dialog", HTMLDialogElement);
  const form = typed("dialog-form", HTMLFormElement);
  byId("dialog-title").textContent = title;
  byId("dialog-about").textContent = about;
  byId("dialog-fields").append(...fields);
  fill(form, values);
  byId("confirm").textContent = verb;
  byId("confirm").className = DANGEROUS_VERBS.includes(verb) ? "danger" : "primary";
  byId("cancel").onclick = () => dialog.close();
  onSubmit(form, byId("dialog-error"), async (given) => {
    const result = await action(given).catch((error) => {
      // It may have been closed while it saved, and its view may have been left.
      if (!dialog.isConnected) notify(`Not done: ${error.message}`);
      else if (!dialog.open) dialog.showModal();
      throw error;
    });
    dialog.close();
    if (dialog.isConnected) then(result);
  });
  dialog.showModal();
  return form;
}

/**
 * Asks for changes to what `path` names, and sends only those.
 * @param {Question & {path: string, read: (values: Values) => Values}} question
 */
export function askToEdit({path, read, ...question}) {
  const form = ask({...question, verb: "Save", action: async (values) => {
    const body = difference(before, read(values));
    if (Object.keys(body).length > 0) await api(path, {method: "PATCH", body});
  }});
  const before = read(valuesOf(form));
}
