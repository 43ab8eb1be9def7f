// A disable or a restore, on its way through every cache.

import {api, linkPath} from "./api.js";
import {badge, byId, element, poll} from "./dom.js";

/** @param {string} kind @param {{name?: string, state: string, error?: string | null}} layer */
function layerItem(kind, {name, state, error}) {
  return element("li", {},
    element("div", {class: "grow"},
      `${kind} `, element("b", {}, name || ""), element("p", {class: "muted"}, error || "")),
    badge(state));
}

/** @param {Takedown} takedown */
function showLayers({complete, redis, edges, cdns}) {
  byId("layers").replaceChildren(
    layerItem("Database", {state: "done"}),
    layerItem("Redis", redis),
    ...edges.map((edge) => layerItem("Edge", edge)),
    ...cdns.map((cdn) => layerItem("CDN", cdn)));
  const progress = badge(complete ? "complete" : "under_way");
  if (byId("progress").textContent !== progress.textContent) {
    byId("progress").replaceChildren(progress);
  }
  return complete;
}

/** @param {Link} link @param {AbortSignal} signal */
export function watchTakedown(link, signal) {
  byId("takedown").hidden = false;
  byId("takedown-title").textContent = link.state === "disabled" ? "Takedown" : "Restore";
  byId("layers").replaceChildren();
  byId("progress").replaceChildren();
  poll({signal, everyMs: 500, errorPlace: byId("takedown-error"),
    load: () => api(linkPath(link, "/takedown")), show: showLayers});
}
