// Links as rows, and the menus that choose whose links and on which domain.

import {allOf, queryOf} from "./api.js";
import {badge, element, typed} from "./dom.js";
import {counted, day, shortName} from "./format.js";

/** @param {string[]} tags @param {string} owner the list's filter */
export const tagLinks = (tags, owner) =>
  tags.map((tag) => element("a", {class: "badge", href: `#/${queryOf({tag, owner})}`}, tag));

/**
 * @param {LinkSummary} link
 * @param {(Node | string)[]} labels @param {(Node | string)[]} more
 */
export function linkRow(link, labels = [], ...more) {
  const href = `#/link${queryOf({code: link.code, domain: link.domain})}`;
  return element("li", {},
    element("div", {class: "grow"},
      element("div", {class: "row"},
        element("a", {class: "name", href}, shortName(link)), ...labels),
      element("p", {class: "muted"}, [link.title, link.url].filter(Boolean).join(" · "))),
    link.clicks ? element("span", {class: "total"}, counted(link.clicks, "click")) : "",
    ...more);
}

/** @param {Link} link @param {Caller} caller @param {string} owner the list's filter */
export function listedLink(link, caller, owner) {
  const foreign = link.owner !== caller.owner;
  return linkRow(link, [
    link.state === "active" ? "" : badge(link.state),
    foreign && link.owner ?
      element("a", {class: "muted", href: `#/${queryOf({owner: link.owner})}`}, link.owner) : "",
    ...tagLinks(link.tags, owner || (foreign ? "*" : "")),
  ], element("time", {class: "muted", datetime: link.created_at}, day(link.created_at)));
}

/**
 * Adds the choices that the menu lacks.
 * @param {HTMLSelectElement} menu @param {string[][]} choices values, and labels if they differ
 */
export function addChoices(menu, choices) {
  const known = new Set([...menu.options].map(({value}) => value));
  for (const [value, label = value] of choices) {
    if (!known.has(value) && known.add(value)) menu.append(element("option", {value}, label));
  }
}

/**
 * Fills the view's menus of owners and domains, and selects what the address names.
 * @param {Visit} visit
 */
export function setUpMenus({caller, domains, query}) {
  const [owners, hosts] = ["whose", "on-domain"].map((id) => typed(id, HTMLSelectElement));
  const [owner, domain] = [caller.admin && query.get("owner") || "", query.get("domain") || ""];
  addChoices(owners, [["", "Mine"], ["*", "Everyone’s"], [owner]]);
  addChoices(hosts, [["", "Any domain"], ...domains.map(({host}) => [host]), [domain]]);
  owners.value = owner;
  hosts.value = domain;
  owners.hidden = !caller.admin;
  hosts.hidden = hosts.length < 3 && !domain;
  if (!caller.admin) return;
  // These only add shortcuts, so the page works without them.
  allOf("owners").then((names) => addChoices(owners, names.map((name) => [name])), () => {});
}
