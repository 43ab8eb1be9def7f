// One link's page, with its history and the proof of its latest change. It is kept current, since
// anyone may change the link, and time starts and expires it.

import {api, linkPath} from "./api.js";
import {disable, edit, erase, handOver, restore} from "./changes.js";
import {showClicks} from "./clicks.js";
import {badge, byId, element, notify, showFacts, showView} from "./dom.js";
import {moment} from "./format.js";
import {same} from "./forms.js";
import {inWords} from "./link_fields.js";
import {tagLinks} from "./list.js";
import {poll} from "./poll.js";
import {conditionsOf} from "./rules.js";
import {showDestination, showSharing} from "./share.js";

/** @typedef {{link: Link, history: HistoryItem[], proof: Proof | null}} LinkState */

// For each action: its name in the history, and the title of its proof.
const ACTIONS = {edit: ["Edited", "Edit"], transfer: ["Handed over"], erase: ["Erased", "Erasure"],
  disable: ["Disabled", "Takedown"], restore: ["Restored", "Restore"]};
const SETTINGS = ["starts_at", "expires_at", "expired_url", "forward_path", "forward_query",
  "status", "cdn_ttl"];
const UNSEEN_BY_VISITORS = ["title", "tags", "owner"];

/**
 * The latest change that caches had to learn of.
 * @param {HistoryItem[]} history
 */
function changeToProve(history) {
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
function showProof(change, {complete, reason, redis, edges, cdns}) {
  byId("proof").hidden = false;
  byId("proof-title").textContent = ACTIONS[change.action][1];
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

/** @param {string} field @param {{old: unknown, new: unknown}} change */
function changeLine(field, change) {
  const [name, before, after] = inWords(field, change.old, change.new);
  return element("p", {}, element("span", {class: "muted"}, `${name}: `),
    element("del", {}, before), " → ", element("ins", {}, after));
}

/** @param {string} what @param {string} how @param {string} at @param {(Node | string)[]} more */
const entry = (what, how, at, ...more) => element("li", {},
  element("p", {}, element("b", {}, what), how,
    element("span", {class: "muted"}, ` ${moment(at)}`)),
  ...more);

/** @param {Link} link @param {HistoryItem[]} history */
function showHistory(link, history) {
  byId("history").replaceChildren(
    ...history.map(({action, by, at, reason, changes}) => entry(ACTIONS[action][0], ` by ${by}`,
      at, element("p", {}, reason || ""),
      ...Object.entries(changes || {}).map(([field, change]) => changeLine(field, change)))),
    entry("Created", link.key_id ? ` with the key ${link.key_id}` : "", link.created_at));
}

/** @param {Link} link @param {Caller} caller */
function showDetails(link, caller) {
  byId("title").textContent = link.title || link.code;
  byId("link-state").replaceChildren(badge(link.state));
  showDestination(link);
  byId("rules").replaceChildren(...link.rules.map((rule) =>
    element("li", {}, conditionsOf(rule), element("p", {class: "muted"}, rule.url))));
  const owner = link.owner === caller.owner ? "" : "*";
  const values = /** @type {Values} */ (link);
  const settings = SETTINGS.filter((field) => values[field] !== null && values[field] !== false)
    .map((field) => inWords(field, values[field]));
  if (!link.expires_at) settings.push(["Expires", "Never"]);
  showFacts(byId("facts"), [
    ["Owner", link.owner],
    ["Created", moment(link.created_at)],
    ...link.state === "erased" ? [] : settings,
    ["Tags", link.tags.length > 0 ?
      element("div", {class: "row"}, ...tagLinks(link.tags, owner)) : null],
    ["Disabled", link.disabled_at && `${moment(link.disabled_at)}, by ${link.disabled_by}`],
    ["Reason", link.disabled_reason],
  ]);
}

/** @param {Link} link @param {Caller} caller @param {() => void} onChanged */
function offerChanges(link, {admin, scopes}, onChanged) {
  const [mayEdit, mayDisable] = [scopes.includes("edit"), scopes.includes("disable")];
  /** @type {[string, import("./changes.js").Change, boolean][]} */
  const offers = [
    ["edit", edit, mayEdit],
    ["hand-over", handOver, admin && mayEdit],
    ["disable", disable, mayDisable && link.state !== "disabled"],
    ["restore", restore, admin && mayDisable && link.state === "disabled"],
    ["erase", erase, admin && mayDisable],
  ];
  for (const [id, change, allowed] of offers) {
    byId(id).hidden = !allowed || link.state === "erased";
    byId(id).onclick = () => change(link, onChanged);
  }
}

/**
 * Asks again only for what can have changed since `known`.
 * @param {LinkKey} key @param {LinkState | null} known @returns {Promise<LinkState>}
 */
async function loadLink(key, known) {
  /** @type {Link} */
  const link = await api(linkPath(key));
  const kept = known && same(known.link, link) ? known : null;
  if (kept && (!kept.proof || kept.proof.complete)) return kept;
  const history = kept ? kept.history : (await api(linkPath(key, "/history"))).history;
  /** @type {Proof | null} */
  const proof = changeToProve(history) ? await api(linkPath(key, "/takedown")) : null;
  // The link may have changed between the requests. The proof is then of that later change.
  if (proof && proof.database.state !== link.state) proof.complete = false;
  return {link: kept ? kept.link : link, history, proof};
}

/** @param {Visit} visit */
export async function showLink(visit) {
  const {caller, domains, query, signal} = visit;
  const key = {code: query.get("code") || "", domain: query.get("domain") || ""};
  const first = await loadLink(key, null);
  if (signal.aborted) return;
  showView("link-view", first.link.code);
  showSharing(byId("sharing"), first.link, domains);
  showClicks(visit, {everyMs: 5000, name: first.link.code, lifetime: true,
    path: (range) => linkPath(key, "/stats", range)});

  /** @type {LinkState | null} */
  let shown = null;
  let changedAt = 0;

  /** @param {LinkState} state */
  function show(state) {
    const {link, history, proof} = state;
    if (!shown || link !== shown.link) {
      changedAt = Date.now();
      showDetails(link, caller);
      showHistory(link, history);
      offerChanges(link, caller, onChanged);
    }
    const change = changeToProve(history);
    // The finished proof of an edit from before this visit is not news.
    const news = change && !first.history.some(({at}) => at === change.at);
    if (change && proof && (news || !proof.complete || link.disabled_at || !byId("proof").hidden)) {
      showProof(change, proof);
    }
    shown = state;
  }

  async function onChanged() {
    await refresh();
    if (signal.aborted) return;
    notify("Saved");
    byId(byId("proof").hidden ? "title" : "proof-title").focus();
  }

  show(first);
  const refresh = poll({signal, errorPlace: byId("link-error"), show,
    load: () => loadLink(key, shown),
    // A proof usually completes within seconds. One that does not can stay open for hours.
    everyMs: () => shown && shown.proof && !shown.proof.complete &&
      Date.now() < changedAt + 15000 ? 500 : 2000});
}
