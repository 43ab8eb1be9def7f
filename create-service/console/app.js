// Signing in, and choosing the view that the address names.

import {api, hasKey, setKey} from "./api.js";
import {setUpCreating} from "./create.js";
import {byId, onSubmit, showError, showView, typed} from "./dom.js";
import {setUpFinding} from "./find.js";
import {showLink} from "./link.js";
import {showSystem} from "./system.js";

/** @type {{caller: Caller, domains: Domain[]} | null} */
let session = null;
let leaving = new AbortController();

async function loadSession() {
  const caller = await api("me");
  session = {caller, domains: (await api("domains")).domains};
  return session;
}

function leaveView() {
  leaving.abort();
  leaving = new AbortController();
  return leaving.signal;
}

function showSignIn() {
  leaveView();
  setKey(null);
  session = null;
  byId("menu").hidden = true;
  showView("sign-in-view", "Sign in");
  onSubmit(typed("sign-in", HTMLFormElement), byId("sign-in-error"), async () => {
    // Escaped, since a header cannot hold whatever may be pasted.
    setKey(encodeURIComponent(typed("key", HTMLInputElement).value.trim()));
    await loadSession();
    await route();
  });
}

/** @param {Caller} caller @param {string} path */
function showMenu(caller, path) {
  byId("menu").hidden = false;
  byId("owner").textContent = caller.owner;
  byId("to-system").hidden = !caller.admin;
  const [here, other] = path === "/system" ? ["to-system", "to-links"] : ["to-links", "to-system"];
  byId(here).setAttribute("aria-current", "page");
  byId(other).removeAttribute("aria-current");
}

async function route() {
  if (!hasKey()) return showSignIn();
  const signal = leaveView();
  const [, path, query] = /^#?([^?]*)(.*)/.exec(location.hash) || [];
  try {
    const current = session || await loadSession();
    if (signal.aborted) return;
    showMenu(current.caller, path);
    const visit = {...current, query: new URLSearchParams(query), signal};
    if (path === "/link") return await showLink(visit);
    if (path === "/system" && current.caller.admin) return showSystem(visit);
    showView("links-view", "Links");
    setUpCreating(visit, setUpFinding(visit));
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
byId("sign-out").addEventListener("click", showSignIn);
addEventListener("hashchange", route);
route();
