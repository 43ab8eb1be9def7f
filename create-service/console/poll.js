// Keeping a part of the page current.

import {showError} from "./dom.js";

/**
 * Redrawing replaces a section's links, so the focus goes to the new one with the same address.
 * @param {HTMLElement} section @param {() => void} redraw
 */
function keepingFocus(section, redraw) {
  const focused = document.activeElement;
  redraw();
  if (!focused || focused.isConnected) return;
  const heir = section.querySelector(`[href="${CSS.escape(focused.getAttribute("href") || "")}"]`);
  if (heir instanceof HTMLElement) heir.focus({preventScroll: true});
}

/**
 * Loads and shows again and again while the tab is visible, until `signal` fires. When a load
 * fails, what the section still shows is marked as old. Returns what loads again at once.
 * @template T
 * @param {{signal: AbortSignal, everyMs: () => number, errorPlace: HTMLElement,
 *          load: () => Promise<T>, show: (data: T) => void}} task
 */
export function poll({signal, everyMs, errorPlace, load, show}) {
  const section = /** @type {HTMLElement} */ (errorPlace.closest("section"));
  let shownAt = "";
  // Replies can overtake each other, so only the latest load may show what it got.
  let latest = 0;

  /** @param {Error | null} error */
  function report(error) {
    const age = shownAt && ` What you see is from ${shownAt}.`;
    showError(errorPlace, error && new Error(error.message.replace(/\.?$/, ".") + age));
    section.classList.toggle("stale", error !== null);
  }

  async function refresh() {
    const mine = ++latest;
    if (signal.aborted) return;
    const [outcome] = await Promise.allSettled([load()]);
    if (signal.aborted || mine !== latest) return;
    if (outcome.status === "fulfilled") {
      keepingFocus(section, () => show(outcome.value));
      shownAt = new Date().toLocaleTimeString();
    }
    report(outcome.status === "rejected" ? outcome.reason : null);
    setTimeout(() => mine === latest && !document.hidden && refresh(), everyMs());
  }

  document.addEventListener("visibilitychange", () => document.hidden || refresh(), {signal});
  report(null);
  refresh();
  return refresh;
}

/**
 * A controller for a part of a view, which also ends with the view.
 * @param {AbortSignal} view
 */
export function controllerWithin(view) {
  const part = new AbortController();
  view.addEventListener("abort", () => part.abort(), {signal: part.signal});
  return part;
}
