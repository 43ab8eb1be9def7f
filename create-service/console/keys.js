// For admins: API keys, and handing over all of an owner's links.

import {allOf, api, ApiError, queryOf, USUAL_SCOPES} from "./api.js";
import {CLICKS_AFTER_HANDOVER} from "./changes.js";
import {badge, button, byId, copyOnClick, copyText, element, notify, showError, showView, table}
  from "./dom.js";
import {counted, moment} from "./format.js";
import {ask, askToEdit, checkbox, checkboxes, fieldOf, input, textOf, tickedIn, timeOf, timeValue}
  from "./forms.js";

/** @type {[Scope, string][]} */
const SCOPES = [["read", "Read"], ["create", "Create"], ["edit", "Edit"], ["disable", "Disable"],
  ["logs", "Send CDN logs"]];

/**
 * The API names the default domain "".
 * @param {string[]} names @param {Domain[]} domains
 */
const hostsOf = (names, domains) =>
  names.map((name) => (domains.find(({domain}) => domain === name) || {host: name}).host);

/**
 * Each such request changes a limited number of links, so it is repeated until none is left.
 * @param {string} path @param {object} body
 */
async function changeAll(path, body) {
  let links = 0;
  for (let complete = false; !complete;) {
    const part = await api(path, {method: "POST", body});
    links += part.links;
    complete = part.complete;
  }
  return counted(links, "link");
}

/** @param {Pick<ApiKey, "scopes" | "domains" | "expires_at">} key @param {Domain[]} domains */
function powerFields(key, domains) {
  const ticked = hostsOf(key.domains || [], domains);
  const hosts = new Set([...domains.map(({host}) => host), ...ticked]);
  return [
    checkboxes("May", "scopes", SCOPES, key.scopes),
    checkboxes("Only on these domains (none ticked means all)", "domains",
      [...hosts].map((host) => [host, host]), ticked),
    input("Expires", {name: "expires_at", type: "datetime-local", max: "9999-12-30T00:00",
      value: timeValue(key.expires_at)}),
  ];
}

/** @param {HTMLFormElement} form */
function readPowers(form) {
  const [scopes, domains] = ["scopes", "domains"].map((name) => tickedIn(form, name));
  if (scopes.length === 0) throw new ApiError("Tick at least one.", 400, "scopes");
  return {scopes, domains: domains.length > 0 ? domains : null,
    expires_at: timeOf(form, "expires_at")};
}

/** @param {Visit} visit */
function addKey(visit) {
  ask({title: "Add a key", verb: "Add",
    fields: [input("Owner", {name: "owner", required: "", autocapitalize: "off"}),
      ...powerFields({scopes: USUAL_SCOPES, domains: null, expires_at: null}, visit.domains),
      checkbox("Admin: reaches every owner’s links", "admin", false)],
    action: (form) => api("keys", {method: "POST", body: {
      owner: textOf(form, "owner"), admin: fieldOf(form, "admin").checked, ...readPowers(form)}}),
    then: ({key}) => {
      byId("new-key").replaceChildren(
        element("p", {role: "status"}, "Copy the new key now. It is not shown again."),
        element("div", {class: "row"}, element("code", {id: "secret", class: "secret"}, key),
          element("button", {id: "copy-key", class: "primary"}, "Copy")));
      copyOnClick("copy-key", "Key", () => copyText(key));
      byId("copy-key").focus();
      const errorPlace = byId("table-error");
      allOf("keys").then((keys) => listKeys(keys, visit), (error) => showError(errorPlace, error));
    }});
}

/** @param {ApiKey} key @param {Visit} visit */
function keyActions(key, {caller, domains, reload}) {
  const path = `keys/${encodeURIComponent(key.id)}`;
  const name = `${key.owner}’s key ${key.id}`;
  const disableLinks = button("Disable its links…", () => ask({
    title: `Disable every link made with ${name}?`, verb: "Disable", danger: true,
    about: "Visitors will be told that they are gone. They can only be restored one by one.",
    fields: [input("Reason (optional)", {name: "reason"})],
    action: (form) => changeAll(`${path}/disable-links`, {reason: textOf(form, "reason") || null}),
    then: (links) => notify(`${links} disabled`)}), "small danger");
  // While a leaked key works it can make more links, so revoking it comes first.
  if (key.revoked_at) return disableLinks;
  const warning = key.id === caller.id ?
    "You are signed in with this key. Limiting or revoking it can lock you out." : "";
  return element("div", {class: "row"},
    button("Edit…", () => askToEdit({title: name, about: warning, path, then: reload,
      fields: powerFields(key, domains), read: readPowers}), "small"),
    button("Revoke…", () => ask({title: `Revoke ${name}?`, verb: "Revoke", danger: true,
      about: `${warning} It stops working for good. Its links work until you disable them.`,
      then: reload,
      action: () => api(path, {method: "DELETE"})}), "small danger"));
}

function handOverAll() {
  ask({title: "Hand over all of an owner’s links", verb: "Hand over",
    about: `${CLICKS_AFTER_HANDOVER} Keys stay with their owners.`,
    fields: [input("Present owner", {name: "from", required: "", autocapitalize: "off"}),
      input("New owner", {name: "to", required: "", autocapitalize: "off"})],
    action: (form) => changeAll("transfers", {from: textOf(form, "from"), to: textOf(form, "to")}),
    then: (links) => notify(`${links} handed over`)});
}

/** @param {ApiKey} key */
function stateOf({revoked_at, expires_at}) {
  if (revoked_at) return badge("revoked");
  if (!expires_at) return badge("active");
  return new Date(expires_at) < new Date() ? badge("expired") : `Until ${moment(expires_at)}`;
}

/** @param {ApiKey[]} keys @param {Visit} visit */
function listKeys(keys, visit) {
  if (visit.signal.aborted) return;
  byId("table").replaceChildren(table(["Owner", "Key", "May", "State", "Last used", ""],
    keys.sort((a, b) => a.owner.localeCompare(b.owner)).map((key) => [
      key.owner + (key.admin ? " (admin)" : ""),
      element("div", {class: "row"},
        element("a", {href: `#/${queryOf({key: key.id, owner: "*"})}`, title: "Its links"}, key.id),
        key.id === visit.caller.id ? badge("in_use_here") : ""),
      key.scopes.join(", ") +
        (key.domains ? ` on ${hostsOf(key.domains, visit.domains).join(", ")}` : ""),
      stateOf(key),
      key.last_used_at ? moment(key.last_used_at) : "–",
      keyActions(key, visit)]),
    "There is no key."));
}

/** @param {Visit} visit */
export async function showKeys(visit) {
  const keys = await allOf("keys");
  if (visit.signal.aborted) return;
  showView("table-view", "Keys");
  byId("title").textContent = "Keys";
  byId("actions").append(button("Add a key…", () => addKey(visit), "primary"),
    button("Hand over links…", handOverAll));
  listKeys(keys, visit);
}
