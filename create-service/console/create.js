// The form that makes a link.

import {api} from "./api.js";
import {byId, copyOf, element, typed} from "./dom.js";
import {checkFields, errorsOf, valuesOf} from "./forms.js";
import {readLinkFields} from "./link_fields.js";
import {fillRules} from "./rules.js";
import {showSharing} from "./share.js";

const newIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** @param {Visit} visit @param {() => void} onCreated */
export function setUpCreating({domains, signal}, onCreated) {
  const form = typed("create", HTMLFormElement);
  const report = errorsOf(form, byId("create-error"));
  byId("link-fields").append(copyOf("link-fields-part"));
  fillRules([]);
  byId("domain-field").hidden = domains.length < 2;
  byId("domain").append(...domains.map(({domain, host}) =>
    element("option", {value: domain}, host)));

  // Kept until the form changes, so that trying again after a lost answer makes no second link.
  let formKey = newIdempotencyKey();
  form.addEventListener("input", () => formKey = newIdempotencyKey());

  /**
   * By the time of the answer the form may hold the next link, which must be left alone.
   * @param {Values} body @param {string} key
   */
  async function save(body, key) {
    const [outcome] = await Promise.allSettled(
      [api("links", {method: "POST", body, headers: {"Idempotency-Key": key}})]);
    if (signal.aborted) return;
    if (outcome.status === "rejected") {
      byId("created").replaceChildren();
      return report(key === formKey ? outcome.reason :
        new Error(`No link was made for ${body.url}: ${outcome.reason.message}`));
    }
    showSharing(byId("created"), outcome.value, domains);
    onCreated();
    if (key !== formKey) return;
    form.reset();
    fillRules([]);
    typed("options", HTMLDetailsElement).open = false;
    byId("copy").focus();
  }

  // A link that is submitted during a slow save waits its turn.
  const waiting = new Set();
  let queue = Promise.resolve();
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const key = formKey;
    // At the second click of a double-click, the link is being saved or the form has been emptied.
    if (waiting.has(key) || (!form.url.value.trim() && byId("created").hasChildNodes())) return;
    report(null);
    byId("created").replaceChildren();
    try {
      checkFields(form);
      const body = readLinkFields(valuesOf(form));
      waiting.add(key);
      form.setAttribute("aria-busy", "true");
      queue = queue.then(() => save(body, key)).finally(() => {
        waiting.delete(key);
        if (waiting.size === 0) form.removeAttribute("aria-busy");
      });
    } catch (error) {
      report(/** @type {Error} */ (error));
    }
  });
}
