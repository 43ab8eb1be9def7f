// Reading forms, and saying what is wrong in their own words, at the field.

import {api, ApiError} from "./api.js";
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
 * fields that differ from how it first read are sent.
 * @param {Record<string, any>} before @param {Record<string, any>} after
 */
export const difference = (before, after) =>
  Object.fromEntries(Object.entries(after).filter(([name, value]) => !same(value, before[name])));

/** @param {HTMLFormElement} form @param {string} name */
export const fieldOf = (form, name) =>
  /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/** @param {HTMLFormElement} form @param {string} name */
export const textOf = (form, name) => fieldOf(form, name).value.trim();

/** @param {HTMLFormElement} form @param {string} name a datetime-local field's */
export const timeOf = (form, name) =>
  textOf(form, name) ? new Date(textOf(form, name)).toISOString() : null;

/** @param {string | null} time */
export const timeValue = (time) => time ? localTime(new Date(time)) : "";

/** @param {HTMLFormElement} form @param {string} name a group of checkboxes' */
export const tickedIn = (form, name) => new FormData(form).getAll(name).map(String);

/** @param {string} label @param {Record<string, string>} attributes */
export const input = (label, attributes) =>
  element("label", {}, label, element("input", {autocomplete: "off", ...attributes}));

/** @param {string} label @param {Record<string, string>} attributes */
export function urlInput(label, attributes) {
  const field = input(label,
    {inputmode: "url", autocapitalize: "off", spellcheck: "false", ...attributes});
  field.className = "whole";
  return field;
}

/** @param {string} label @param {string} name @param {boolean} ticked @param {string} [value] */
export function checkbox(label, name, ticked, value = "on") {
  const box = element("input", {type: "checkbox", name, value});
  box.toggleAttribute("checked", ticked);
  return element("label", {class: "check"}, box, label);
}

/**
 * @param {string} legend @param {string} name
 * @param {[string, string][]} choices values and their labels @param {string[]} ticked
 */
export function checkboxes(legend, name, choices, ticked) {
  return element("fieldset", {class: "whole choices"}, element("legend", {}, legend),
    ...choices.map(([value, label]) => checkbox(label, name, ticked.includes(value), value)));
}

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
 * Returns what shows an error, beside its field if it has one. Null clears it.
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
 * @param {HTMLFormElement} form @param {HTMLElement} errorPlace @param {() => Promise<void>} action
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
      await action();
    } catch (error) {
      report(/** @type {Error} */ (error));
    }
    form.removeAttribute("aria-busy");
  });
}

/**
 * Asks in a dialog, which is built afresh so that it holds nothing from an earlier time. It closes
 * once `action` has succeeded, and `then` follows.
 * @template T
 * @param {{title: string, about?: string, fields?: Node[], verb: string, danger?: boolean,
 *          action: (form: HTMLFormElement) => Promise<T>, then: (result: T) => void}} question
 */
export function ask({title, about = "", fields = [], verb, danger = false, action, then}) {
  for (const earlier of document.querySelectorAll("dialog")) earlier.remove();
  byId("view").append(copyOf("dialog-part"));
  const dialog = typed("dialog", HTMLDialogElement);
  const form = typed("dialog-form", HTMLFormElement);
  byId("dialog-title").textContent = title;
  byId("dialog-about").textContent = about;
  byId("dialog-fields").append(...fields);
  byId("confirm").textContent = verb;
  byId("confirm").className = danger ? "danger" : "primary";
  byId("cancel").onclick = () => dialog.close();
  onSubmit(form, byId("dialog-error"), async () => {
    const result = await action(form).catch((error) => {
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
 * @param {{title: string, about?: string, fields: Node[], then: () => void, path: string,
 *          read: (form: HTMLFormElement) => object}} question
 */
export function askToEdit({path, read, ...question}) {
  const before = read(ask({...question, verb: "Save", action: async (form) => {
    const body = difference(before, read(form));
    if (Object.keys(body).length > 0) await api(path, {method: "PATCH", body});
  }}));
}
