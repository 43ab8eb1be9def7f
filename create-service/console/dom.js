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

/** @param {string} text @param {() => void} onClick @param {string} [style] */
export function button(text, onClick, style = "") {
  const made = element("button", {type: "button", class: style}, text);
  made.addEventListener("click", onClick);
  return made;
}

/** @param {string} templateId */
export const copyOf = (templateId) =>
  typed(templateId, HTMLTemplateElement).content.cloneNode(true);

/** @param {string} templateId @param {string} title */
export function showView(templateId, title) {
  byId("view").replaceChildren(copyOf(templateId));
  scrollTo(0, 0);
  document.title = `${title} · edgelink`;
  for (const heading of document.querySelectorAll("#title")) heading.textContent = title;
  const first = byId("view").querySelector("[autofocus], h1[tabindex]");
  if (first instanceof HTMLElement) first.focus();
}

/** @param {HTMLElement} list a <dl> @param {(Node | string | null)[][]} facts names, values */
export function showFacts(list, facts) {
  list.replaceChildren(...facts.flatMap(([name, value]) =>
    value ? [element("div", {}, element("dt", {}, `${name}`), element("dd", {}, value))] : []));
}

/** @param {string[]} headings @param {(Node | string)[][]} rows @param {string} ifEmpty */
export function table(headings, rows, ifEmpty) {
  if (rows.length === 0) return element("p", {class: "muted"}, ifEmpty);
  const head = headings.map((heading) => element("th", {scope: "col"}, heading));
  return element("table", {},
    element("thead", {}, element("tr", {}, ...head)),
    element("tbody", {}, ...rows.map((cells) => element("tr", {},
      ...cells.map((cell, i) => element("td", {"data-label": headings[i]}, cell))))));
}

/** @type {Record<string, string>} */
const TONES = {
  active: "good", done: "good", ready: "good", complete: "good", working: "good",
  pending: "busy", purged: "busy", confirming: "busy", starting: "busy", under_way: "busy",
  scheduled: "busy", erased: "bad", revoked: "bad",
  disabled: "bad", silent: "bad", unreachable: "bad", unreadable: "bad", failing: "bad",
};

/** @param {string} state */
export function badge(state) {
  return element("span", {class: `badge ${TONES[state] || ""}`}, state.replace(/_/g, " "));
}

/**
 * A screen reader reads an alert each time that it is written, so the same text is left alone.
 * @param {HTMLElement} place @param {unknown} error null clears the place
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

/** @param {string} text */
export async function copyText(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page that is served over plain HTTP has no navigator.clipboard.
  document.addEventListener("copy", (event) => {
    event.preventDefault();
    if (event.clipboardData) event.clipboardData.setData("text/plain", text);
  }, {once: true});
  if (!document.execCommand("copy")) throw new Error("not copied");
}

/** @param {string} id @param {string} what @param {() => Promise<void>} copy */
export function copyOnClick(id, what, copy) {
  byId(id).addEventListener("click", () => copy().then(
    () => notify(`${what} copied`), () => notify("The browser did not allow copying")));
}

/** @param {string} name @param {Blob} contents */
export function saveFile(name, contents) {
  const href = URL.createObjectURL(contents);
  element("a", {href, download: name}).click();
  // The browser reads the address some time after the click.
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** @param {HTMLElement} within @param {string} href @returns {HTMLElement | null} */
export const linkTo = (within, href) => within.querySelector(`a[href="${CSS.escape(href)}"]`);
