// Keeping a part of the page current.

import {linkTo, showError} from "./dom.js";

/**
 * Redrawing replaces a section's links, so the focus moves to the new link with the same address.
 * @param {HTMLElement} section @param {() => void} redraw
 */
function keepingFocus(section, redraw) {
  const focused = document.activeElement;
  redraw();
  if (!focused || focused.isConnected) return;
  const link = linkTo(section, focused.getAttribute("href") || "");
  if (link) link.focus({preventScroll: true});
}

/**
 * Loads and shows again and again while the tab is visible, until `signal` fires. When a load
 * fails, what the section still shows is marked as old. Returns a function that loads again at
 * once. Pass it true after emptying the section, which then has nothing old to mark.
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

  async function refresh(isEmptied = false) {
    const mine = ++latest;
    if (isEmptied) {
      shownAt = "";
      report(null);
    }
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
  refresh();
  return refresh;
}
