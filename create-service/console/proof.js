// A change on its way through every cache.

import {badge, byId, element} from "./dom.js";

const TITLES = {edit: "Edit", disable: "Takedown", restore: "Restore", erase: "Erasure",
  transfer: ""};
const UNSEEN_BY_VISITORS = ["title", "tags", "owner"];

/**
 * The latest change that caches had to learn of.
 * @param {HistoryItem[]} history
 */
export function changeToProve(history) {
  return history.find(({action, changes}) => action === "edit" ?
    Object.keys(changes || {}).some((field) => !UNSEEN_BY_VISITORS.includes(field)) :
    action !== "transfer");
}

/** @param {string} kind @param {{name?: string, state: string, error?: string | null}} layer */
function layerItem(kind, {name, state, error}) {
  return element("li", {},
    element("div", {class: "grow"},
      `${kind} `, element("b", {}, name || ""), element("p", {class: "muted"}, error || "")),
    badge(state));
}

/** @param {HistoryItem} change @param {Proof} proof */
export function showProof(change, {complete, reason, redis, edges, cdns}) {
  byId("proof").hidden = false;
  byId("proof-title").textContent = TITLES[change.action];
  byId("why-incomplete").textContent = reason;
  byId("layers").replaceChildren(
    layerItem("Database", {state: "done"}),
    layerItem("Redis", redis),
    ...edges.map((edge) => layerItem("Edge", edge)),
    ...cdns.map((cdn) => layerItem("CDN", cdn)));
  const progress = badge(complete ? "complete" : "under_way");
  if (byId("progress").textContent !== progress.textContent) {
    byId("progress").replaceChildren(progress);
  }
}
