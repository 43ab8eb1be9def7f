// For admins: the edges, and the purges that CDNs still owe.

import {api} from "./api.js";
import {badge, byId, showView, table} from "./dom.js";
import {count, counted, duration, moment} from "./format.js";
import {poll} from "./poll.js";

/** @param {Edge} edge */
function linksHeld({preload}) {
  if (!preload) return "Visited ones";
  const holdsAll = preload.status === "complete" && preload.share > 0.999;
  if (holdsAll) return `All, ${counted(preload.links, "link")}`;
  const share = `${Math.floor(100 * preload.share)}%`;
  return preload.status !== "full" ? `${share}, loading` :
    `${share}; all need a zone of ${count(Math.ceil(preload.zone_bytes_for_all / 2 ** 20))} MB`;
}

/** @param {{edges: Edge[]}} reply */
function showEdges({edges}) {
  byId("edges").replaceChildren(table(
    ["Edge", "State", "Links held", "Hit rate", "Requests/s", "Log lag", "Last heard"],
    edges.map((edge) => [
      edge.name,
      badge(edge.state),
      linksHeld(edge),
      edge.hit_rate === null ? "–" : `${count(100 * edge.hit_rate)}%`,
      edge.requests_per_second === null ? "–" : count(edge.requests_per_second),
      edge.state === "ready" ? duration(edge.log_lag_ms) : "–",
      moment(edge.heard_at),
    ]),
    "No edge has reported. Edges report through Redis."));
}

/** @param {{cdns: PurgeBacklog[]}} reply */
function showPurges({cdns}) {
  byId("purges").replaceChildren(table(
    ["CDN", "State", "Waiting", "Finishing", "Oldest", "Last error"],
    cdns.map((cdn) => [
      cdn.name,
      badge(cdn.retired ? "retired" : cdn.failures > 0 ? "failing" : "working"),
      count(cdn.waiting),
      count(cdn.finishing),
      cdn.waiting + cdn.finishing > 0 ? duration(cdn.oldest_age_ms) : "–",
      cdn.error || "–",
    ]),
    "No CDN is configured."));
}

/** @param {Visit} visit */
export function showSystem({signal}) {
  showView("system-view", "System");
  poll({signal, everyMs: () => 2000, errorPlace: byId("edges-error"),
    load: () => api("edges"), show: showEdges});
  poll({signal, everyMs: () => 2000, errorPlace: byId("purges-error"),
    load: () => api("purges"), show: showPurges});
}
