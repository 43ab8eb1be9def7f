// For admins: the short domains.

import {api, queryOf} from "./api.js";
import {button, byId, element, showView, table} from "./dom.js";
import {ask, checkbox, fieldOf, input, textOf} from "./forms.js";

/** @param {() => void} then */
function addDomain(then) {
  ask({title: "Add a domain", verb: "Add", then,
    about: "It works at once, if its name leads to the edges and they have its certificate.",
    fields: [
      input("Address", {name: "base_url", required: "", inputmode: "url", autocapitalize: "off",
        placeholder: "https://go.example"}),
      checkbox("Ignore letter case in codes", "ignore_case", false)],
    action: (form) => api("domains", {method: "POST", body: {
      base_url: textOf(form, "base_url").replace(/^(?!\w+:\/\/)/, "https://"),
      ignore_case: fieldOf(form, "ignore_case").checked}})});
}

/** @param {Domain} domain @param {() => void} then */
function editDomain({host, ignore_case}, then) {
  ask({title: host, verb: "Save", then,
    about: "Where case is ignored, /Sale and /sale are one link, and QR codes are smaller.",
    fields: [checkbox("Ignore letter case in codes", "ignore_case", ignore_case)],
    action: (form) => api(`domains/${encodeURIComponent(host)}`,
      {method: "PATCH", body: {ignore_case: fieldOf(form, "ignore_case").checked}})});
}

/** @param {Visit} visit */
export function showDomains({domains, reload}) {
  showView("table-view", "Domains");
  byId("title").textContent = "Domains";
  byId("actions").append(button("Add a domain…", () => addDomain(reload), "primary"));
  byId("table").append(table(["Domain", "Links start with", "Letter case", ""],
    domains.map((domain) => [
      element("a", {href: `#/${queryOf({domain: domain.host, owner: "*"})}`},
        domain.host + (domain.domain ? "" : " (default)")),
      domain.base_url,
      domain.ignore_case ? "Ignored" : "Matters",
      button("Edit…", () => editDomain(domain, reload), "small")]),
    "There is no domain."));
}
