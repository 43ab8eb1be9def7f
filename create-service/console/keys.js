// For admins: API keys, and handing over all of an owner's links.

import {allOf, api, ApiError, queryOf, USUAL_SCOPES} from "./api.js";
import {CLICKS_AFTER_HANDOVER} from "./changes.js";
import {badge, button, byId, copyOnClick, copyText, element, notify, showError, showView, table}
  from "./dom.js";
import {counted, moment} from "./format.js";
import {ask, askToEdit, checkbox, checkboxes, input, OWNER_FIELD} from "./forms.js";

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

/** @param {Domain[]} domains @param {string[]} ticked hosts, which may have been removed */
const rightFields = (domains, ticked = []) => [
  checkboxes("May", "scopes", SCOPES),
  checkboxes("Only on these domains (none ticked means all)", "domains",
    [...new Set([...domains.map(({host}) => host), ...ticked])].map((host) => [host, host])),
  input("Expires", "expires_at", {type: "datetime-local", max: "9999-12-30T00:00"}),
];

/** @param {Values} values */
function readRights(values) {
  if (values.scopes.length === 0) throw new ApiError("Tick at least one.", 400, "scopes");
  return {...values, domains: values.domains.length > 0 ? values.domains : null};
}

/** @param {Visit} visit */
function addKey(visit) {
  ask({title: "Add a key", verb: "Add", values: {scopes: USUAL_SCOPES},
    fields: [input("Owner", "owner", OWNER_FIELD), ...rightFields(visit.domains),
      checkbox("Admin: reaches every owner’s links", "admin")],
    action: async (values) => api("keys", {method: "POST", body: readRights(values)}),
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
    title: `Disable every link made with ${name}?`, verb: "Disable",
    about: "Visitors will be told that they are gone. They can only be restored one by one.",
    fields: [input("Reason (optional)", "reason")],
    action: (body) => changeAll(`${path}/disable-links`, body),
    then: (links) => notify(`${links} disabled`)}), "small danger");
  // While a leaked key works it can make more links, so revoking it comes first.
  if (key.revoked_at) return disableLinks;
  const warning = key.id === caller.id ?
    "You are signed in with this key. Limiting or revoking it can lock you out." : "";
  const hosts = hostsOf(key.domains || [], domains);
  return element("div", {class: "row"},
    button("Edit…", () => askToEdit({title: name, about: warning, path, then: reload,
      fields: rightFields(domains, hosts), values: {...key, domains: hosts}, read: readRights}),
    "small"),
    button("Revoke…", () => ask({title: `Revoke ${name}?`, verb: "Revoke", then: reload,
      about: `${warning} It stops working for good. Its links work until you disable them.`,
      action: () => api(path, {method: "DELETE"})}), "small danger"));
}

function handOverAll() {
  ask({title: "Hand over all of an owner’s links", verb: "Hand over",
    about: `${CLICKS_AFTER_HANDOVER} Keys stay with their owners.`,
    fields: [input("Present owner", "from", OWNER_FIELD), input("New owner", "to", OWNER_FIELD)],
    action: (body) => changeAll("transfers", body),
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
  byId("actions").append(button("Add a key…", () => addKey(visit), "primary"),
    button("Hand over links…", handOverAll));
  listKeys(keys, visit);
}
