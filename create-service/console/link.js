// One link's page, kept current: anyone may change the link, and time starts and expires it.

import {api, linkPath} from "./api.js";
import {disable, edit, erase, handOver, restore} from "./changes.js";
import {showClicks} from "./clicks.js";
import {badge, byId, element, notify, showFacts, showView} from "./dom.js";
import {counted, moment} from "./format.js";
import {showHistory} from "./history.js";
import {tagLinks} from "./list.js";
import {poll} from "./poll.js";
import {changeToProve, showProof} from "./proof.js";
import {conditionsOf} from "./rules.js";
import {showDestination, showSharing} from "./share.js";

/** @typedef {{link: Link, history: HistoryItem[], proof: Proof | null}} LinkState */

/** @param {Link} link @param {Caller} caller */
function showDetails(link, caller) {
  byId("title").textContent = link.title || link.code;
  byId("link-state").replaceChildren(badge(link.state));
  showDestination(link);
  byId("rules").replaceChildren(...link.rules.map((rule) =>
    element("li", {}, conditionsOf(rule), element("p", {class: "muted"}, rule.url))));
  const owner = link.owner === caller.owner ? "" : "*";
  /** @type {[string, string | null][]} */
  const settings = [
    ["Starts", link.starts_at && moment(link.starts_at)],
    ["Expires", link.expires_at ? moment(link.expires_at) : "Never"],
    ["Once expired, goes to", link.expired_url],
    ["Paths", link.forward_path ? "Forwarded" : null],
    ["Query string", link.forward_query ? "Forwarded" : null],
    ["Redirect", link.status ? `${link.status}` : null],
    ["CDN lifetime", link.cdn_ttl === null ? null : counted(link.cdn_ttl, "second")],
  ];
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
  const same = known && JSON.stringify(known.link) === JSON.stringify(link) ? known : null;
  if (same && (!same.proof || same.proof.complete)) return same;
  const history = same ? same.history : (await api(linkPath(key, "/history"))).history;
  /** @type {Proof | null} */
  const proof = changeToProve(history) ? await api(linkPath(key, "/takedown")) : null;
  // A proof is of the latest change. If that came between the requests, it is not of this one.
  if (proof && proof.database.state !== link.state) proof.complete = false;
  return {link: same ? same.link : link, history, proof};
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
