// For admins: the short domains, their other names, and where their dead ends lead.

import {api, queryOf} from "./api.js";
import {button, byId, element, showView} from "./dom.js";
import {ask, askToEdit, checkbox, input, URL_FIELD} from "./forms.js";

/** @type {["root_url" | "not_found_url" | "expired_url", string][]} */
const FALLBACKS = [["root_url", "The bare domain"], ["not_found_url", "An unknown code"],
  ["expired_url", "An expired link"]];

const domainPath = (/** @type {string} */ host) => `domains/${encodeURIComponent(host)}`;

/** @param {string[] | null} owners */
const settingFields = (owners) => [
  checkbox("Ignore letter case: /Sale and /sale are one link, and QR codes are smaller",
    "ignore_case"),
  ...FALLBACKS.map(([name, what]) =>
    input(`${what} leads to`, name, {...URL_FIELD, placeholder: "An error page"})),
  input("Owners who may make links, with commas between", "owners",
    {autocapitalize: "off", placeholder: owners ? "Only admins" : "Everyone"}),
];

/** @param {Values} values */
function readSettings(values) {
  const owners = (values.owners || "").split(/\s*,\s*/).filter(Boolean);
  return {...values, owners: owners.length > 0 ? owners : null};
}

/**
 * @param {string} title @param {Node[]} fields @param {(values: Values) => Values} read
 * @param {() => void} then
 */
const addName = (title, fields, read, then) => ask({title, verb: "Add", then,
  about: "It works at once, if its name leads to the edges and they have its certificate.",
  fields: [input("Address", "base_url",
    {...URL_FIELD, required: "", placeholder: "https://go.example"}), ...fields],
  action: (values) => api("domains", {method: "POST", body: read(values)})});

/** @param {string} label @param {string} host @param {string} about @param {() => void} then */
const removal = (label, host, about, then) => button(label,
  () => ask({title: `Remove ${host}?`, verb: "Remove", about, then,
    action: () => api(domainPath(host), {method: "DELETE"})}), "small danger");

/** @param {Domain} domain @param {() => void} then */
function domainRow(domain, then) {
  const {host, owners} = domain;
  const notes = [
    `Links start with ${domain.base_url}`,
    domain.ignore_case && "Letter case is ignored",
    owners && `Links may be made only by: ${[...owners, "admins"].join(", ")}`,
    ...FALLBACKS.map(([name, what]) => domain[name] && `${what} leads to ${domain[name]}`),
  ];
  return element("li", {class: "row"},
    element("div", {class: "grow"},
      element("a", {href: `#/${queryOf({domain: host, owner: "*"})}`},
        host + (domain.domain ? "" : " (default)")),
      ...notes.map((note) => element("p", {class: "muted"}, note || "")),
      ...domain.aliases.map((alias) => element("div", {class: "row muted"}, `Also at ${alias}`,
        removal("Remove this name…", alias, "Links printed with it will stop working.", then)))),
    element("div", {class: "row"},
      button("Edit…", () => askToEdit({title: host, path: domainPath(host), then,
        fields: settingFields(owners), values: domain, read: readSettings}), "small"),
      button("Add a name…", () => addName(`Add another name for ${host}`, [],
        (values) => ({...values, alias_of: host}), then), "small"),
      domain.domain ?
        removal("Remove…", host, "Only a domain without links can be removed.", then) : ""));
}

/** @param {Visit} visit */
export function showDomains({domains, reload}) {
  showView("table-view", "Domains");
  byId("actions").append(button("Add a domain…",
    () => addName("Add a domain", settingFields(null), readSettings, reload), "primary"));
  byId("table").append(
    element("ul", {class: "list"}, ...domains.map((domain) => domainRow(domain, reload))));
}
