// Signing in, and choosing the view that the address names.

import {api, hasKey, setKey, USUAL_SCOPES} from "./api.js";
import {setUpCreating} from "./create.js";
import {showDomains} from "./domains.js";
import {byId, showError, showView, typed} from "./dom.js";
import {setUpFinding} from "./find.js";
import {onSubmit} from "./forms.js";
import {showKeys} from "./keys.js";
import {showLink} from "./link.js";
import {showReport} from "./report.js";
import {showSystem} from "./system.js";

/** @param {Visit} visit */
function showLinks(visit) {
  const {scopes} = visit.caller;
  if (!scopes.includes("read") && !scopes.includes("create")) {
    throw new Error("This key may neither read nor create links.");
  }
  showView("links-view", "Links");
  byId("creating").hidden = !scopes.includes("create");
  byId("finding").hidden = !scopes.includes("read");
  setUpCreating(visit, scopes.includes("read") ? setUpFinding(visit) : () => {});
}

const mayRead = (/** @type {Caller} */ caller) => caller.scopes.includes("read");
const isAdmin = (/** @type {Caller} */ caller) => caller.admin && mayRead(caller);
// Only such a key may manage keys and domains, since another could widen its own rights.
const hasEveryRight = (/** @type {Caller} */ {admin, scopes, domains}) =>
  admin && !domains && USUAL_SCOPES.every((scope) => scopes.includes(scope));

/**
 * Each path's view, its entry in the menu, and who is offered it.
 * @type {Map<string, [(visit: Visit) => unknown, string, (caller: Caller) => boolean]>}
 */
const VIEWS = new Map([
  ["/link", [showLink, "to-links", mayRead]],
  ["/", [showLinks, "to-links", () => true]],
  ["/clicks", [showReport, "to-clicks", mayRead]],
  ["/domains", [showDomains, "to-domains", hasEveryRight]],
  ["/keys", [showKeys, "to-keys", hasEveryRight]],
  ["/system", [showSystem, "to-system", isAdmin]],
]);

let leaving = new AbortController();

function leaveView() {
  leaving.abort();
  leaving = new AbortController();
  return leaving.signal;
}

function showSignIn() {
  leaveView();
  setKey(null);
  byId("menu").hidden = byId("account").hidden = true;
  showView("sign-in-view", "Sign in");
  onSubmit(typed("sign-in", HTMLFormElement), byId("sign-in-error"), async ({key}) => {
    // A header takes only ASCII. No key has anything else, so such text just fails to sign in.
    setKey(String(key).replace(/[^ -~]/g, "?"));
    await api("me");
    await route();
  });
}

/** @param {Caller} caller @param {string} current */
function showMenu(caller, current) {
  byId("menu").hidden = false;
  byId("owner").textContent = caller.owner;
  for (const [, entry, offered] of VIEWS.values()) {
    byId(entry).hidden = !offered(caller);
    byId(entry).setAttribute("aria-current", entry === current ? "page" : "false");
  }
}

async function route() {
  if (!hasKey()) return showSignIn();
  const signal = leaveView();
  const [, path, query] = /^#?([^?]*)(.*)/.exec(location.hash) || [];
  byId("account").hidden = false;
  try {
    // A key's rights and the domains can change at any time, so they are read for each view.
    const [caller, {domains}] = await Promise.all([api("me"), api("domains")]);
    if (signal.aborted) return;
    const view = VIEWS.get(path);
    const [show, entry] = view && view[2](caller) ? view : [showLinks, "to-links"];
    showMenu(caller, entry);
    await show({caller, query: new URLSearchParams(query), signal, reload: route, domains});
  } catch (error) {
    if (signal.aborted) return;
    showView("failure-view", "Error");
    showError(byId("failure"), error);
    byId("retry").addEventListener("click", route);
  }
}

addEventListener("key-refused", (event) => {
  setKey(null);
  if (document.getElementById("sign-in")) return;
  showSignIn();
  if (event instanceof CustomEvent) showError(byId("sign-in-error"), new Error(event.detail));
});
byId("sign-out").addEventListener("click", () => {
  // The next person to sign in should not land on this one's link or search.
  history.replaceState(null, "", "#/");
  showSignIn();
});
// The browser would restore the scroll position before the view is drawn. find.js does it later.
history.scrollRestoration = "manual";
addEventListener("hashchange", route);
route();
