// One link: what it is, and disabling or restoring it.

import {api, linkPath} from "./api.js";
import {showClicks} from "./clicks.js";
import {badge, byId, onSubmit, showError, showFacts, showView, typed} from "./dom.js";
import {moment} from "./format.js";
import {showSharing} from "./share.js";
import {watchTakedown} from "./takedown.js";

/** @param {Link} link @param {Caller} caller */
function showDetails(link, caller) {
  byId("title").textContent = link.title || link.code;
  byId("link-state").replaceChildren(badge(link.state));
  byId("disable").hidden = link.state !== "active";
  byId("restore").hidden = link.state !== "disabled" || !caller.admin;
  showFacts(byId("facts"), [
    ["Owner", link.owner],
    ["Created", moment(link.created_at)],
    ["Expires", link.expires_at ? moment(link.expires_at) : "Never"],
    ["Tags", link.tags.join(", ")],
    ["Disabled", link.disabled_at && `${moment(link.disabled_at)}, by ${link.disabled_by}`],
    ["Reason", link.disabled_reason],
  ]);
}

/** @param {Visit} visit */
export async function showLink({caller, query, signal}) {
  const key = {code: query.get("code") || "", domain: query.get("domain") || ""};
  /** @type {Link} */
  const link = await api(linkPath(key));
  if (signal.aborted) return;
  showView("link-view", link.code);
  showDetails(link, caller);
  showSharing(byId("sharing"), link);
  showClicks(link, signal);

  let watching = new AbortController();
  signal.addEventListener("abort", () => watching.abort());
  if (link.state === "disabled") watchTakedown(link, watching.signal);

  /** @param {Link} changed */
  function showChange(changed) {
    if (signal.aborted) return;
    showDetails(changed, caller);
    watching.abort();
    watching = new AbortController();
    watchTakedown(changed, watching.signal);
    byId("takedown-title").focus();
  }

  const dialog = typed("confirm", HTMLDialogElement);
  byId("disable").addEventListener("click", () => dialog.showModal());
  byId("cancel").addEventListener("click", () => dialog.close());
  onSubmit(typed("disabling", HTMLFormElement), byId("disable-error"), async () => {
    const reason = typed("reason", HTMLInputElement).value.trim();
    await api(linkPath(key), {method: "DELETE", body: {reason: reason || null}});
    const disabled = await api(linkPath(key));
    dialog.close();
    showChange(disabled);
  });
  const errorPlace = byId("link-error");
  byId("restore").addEventListener("click", () => {
    showError(errorPlace, null);
    api(linkPath(key, "/restore"), {method: "POST"})
      .then(showChange, (error) => showError(errorPlace, error));
  });
}
