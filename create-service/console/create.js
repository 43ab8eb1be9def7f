// The form that makes a link.

import {api, ApiError} from "./api.js";
import {byId, element, onSubmit, typed} from "./dom.js";
import {showSharing} from "./share.js";

/** @param {HTMLFormElement} form */
function newLink(form) {
  const data = new FormData(form);
  const text = (/** @type {string} */ name) => String(data.get(name) || "").trim();
  const url = text("url");
  return {
    // As an address bar would. "name:123" is a host and a port, but "name:text" has a scheme.
    url: /^([a-z][a-z0-9+.-]*:(?!\d)|\/)/i.test(url) ? url : `https://${url}`,
    domain: text("domain") || null,
    alias: text("alias") || null,
    title: text("title") || null,
    tags: [...new Set(text("tags").split(",").map((tag) => tag.trim()).filter(Boolean))],
    expires_at: text("expires_at") ? new Date(text("expires_at")).toISOString() : null,
    forward_query: data.has("forward_query"),
    cdn_ttl: data.has("cdn_ttl") ? 0 : null,
  };
}

/** @param {HTMLFormElement} form @param {unknown} error */
function markFieldAtFault(form, error) {
  const field = error instanceof ApiError && form.elements.namedItem(error.field);
  if (!(field instanceof HTMLElement)) return;
  if (byId("options").contains(field)) typed("options", HTMLDetailsElement).open = true;
  field.setAttribute("aria-invalid", "true");
  field.setAttribute("aria-describedby", "create-error");
  field.focus();
}

/** @param {Visit} visit @param {() => void} onCreated */
export function setUpCreating({domains, signal}, onCreated) {
  const form = typed("create", HTMLFormElement);
  byId("domain-field").hidden = domains.length < 2;
  byId("domain").append(...domains.map(({domain, host}) =>
    element("option", {value: domain}, host)));

  // Kept until the form changes, so that trying again after a lost answer makes no second link.
  const headers = {"Idempotency-Key": ""};
  const onChange = () => {
    headers["Idempotency-Key"] = crypto.getRandomValues(new Uint32Array(4)).join("-");
    for (const field of form.elements) field.removeAttribute("aria-invalid");
  };
  form.addEventListener("input", onChange);
  form.addEventListener("reset", onChange);
  onChange();

  onSubmit(form, byId("create-error"), async () => {
    const link = await api("links", {method: "POST", body: newLink(form), headers})
      .catch((error) => {
        if (!signal.aborted) markFieldAtFault(form, error);
        throw error;
      });
    if (signal.aborted) return;
    form.reset();
    typed("options", HTMLDetailsElement).open = false;
    showSharing(byId("created"), link);
    byId("copy").focus();
    onCreated();
  });
}
