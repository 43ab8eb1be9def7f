// Building the page. Text only ever enters it as text.

/**
 * @template {HTMLElement} T
 * @param {string} id @param {new () => T} type
 * @returns {T}
 */
export function typed(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new TypeError(`#${id} is missing`);
  return found;
}

/** @param {string} id */
export const byId = (id) => typed(id, HTMLElement);

/**
 * @param {string} tag @param {Record<string, string>} attributes @param {(Node | string)[]} content
 */
export function element(tag, attributes, ...content) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...content);
  return made;
}

/** @param {HTMLElement} place @param {string} templateId */
export function fillFrom(place, templateId) {
  place.replaceChildren(typed(templateId, HTMLTemplateElement).content.cloneNode(true));
}

/** @param {string} templateId @param {string} title */
export function showView(templateId, title) {
  fillFrom(byId("view"), templateId);
  document.title = `${title} · edgelink`;
  const first = byId("view").querySelector("[autofocus], h1[tabindex]");
  if (first instanceof HTMLElement) first.focus();
}

/** @param {HTMLElement} list a <dl> @param {[string, string | null][]} facts */
export function showFacts(list, facts) {
  list.replaceChildren(...facts.flatMap(([name, value]) =>
    value ? [element("div", {}, element("dt", {}, name), element("dd", {}, value))] : []));
}

/** @type {Record<string, string>} */
const TONES = {
  active: "good", done: "good", ready: "good", complete: "good", working: "good",
  pending: "busy", purged: "busy", confirming: "busy", starting: "busy", under_way: "busy",
  disabled: "bad", silent: "bad", unreachable: "bad", unreadable: "bad", failing: "bad",
};

/** @param {string} state */
export function badge(state) {
  return element("span", {class: `badge ${TONES[state] || ""}`}, state.replace(/_/g, " "));
}

/**
 * Leaves the same text alone, or a screen reader would read it again.
 * @param {HTMLElement} place @param {unknown} error nothing clears it
 */
export function showError(place, error) {
  const text = error instanceof Error ? error.message : "";
  if (place.textContent !== text) place.textContent = text;
}

let noticeTimer = 0;

/** @param {string} text */
export function notify(text) {
  byId("notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => byId("notice").replaceChildren(), 3000);
}

/**
 * Runs `action` on each submit, one at a time.
 * @param {HTMLFormElement} form @param {HTMLElement} errorPlace @param {() => Promise<void>} action
 */
export function onSubmit(form, errorPlace, action) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.hasAttribute("aria-busy")) return;
    form.setAttribute("aria-busy", "true");
    showError(errorPlace, null);
    await action().catch((error) => showError(errorPlace, error));
    form.removeAttribute("aria-busy");
  });
}

/**
 * Loads and shows again and again while the tab is visible, until the view is left or `show`
 * returns true.
 * @template T
 * @param {{signal: AbortSignal, everyMs: number, errorPlace: HTMLElement,
 *          load: () => Promise<T>, show: (data: T) => boolean | void}} task
 */
export async function poll({signal, everyMs, errorPlace, load, show}) {
  while (!signal.aborted) {
    try {
      const data = await load();
      if (signal.aborted) return;
      showError(errorPlace, null);
      if (show(data)) return;
    } catch (error) {
      showError(errorPlace, error);
    }
    await new Promise((resolve) => setTimeout(resolve, everyMs));
    if (document.hidden) {
      await new Promise((shown) => addEventListener("visibilitychange", shown, {once: true}));
    }
  }
}
