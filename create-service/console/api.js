// Calls to the API, with the key that this tab holds.

const KEY_ITEM = "edgelink-key";
const TIMEOUT_MS = 30000;

/** @type {Scope[]} */
export const USUAL_SCOPES = ["read", "create", "edit", "disable"];

export class ApiError extends Error {
  /** @param {string} detail @param {number} [status] @param {string} [field] */
  constructor(detail, status = 0, field = "") {
    super(detail);
    this.status = status;
    this.field = field;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY_ITEM) !== null;

/** @param {string | null} key */
export function setKey(key) {
  if (key === null) sessionStorage.removeItem(KEY_ITEM);
  else sessionStorage.setItem(KEY_ITEM, key);
}

/**
 * A query string without the empty values.
 * @param {Record<string, string>} values
 */
export function queryOf(values) {
  const text = new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

/**
 * The console's present address, with these parameters changed.
 * @param {Record<string, string>} changes
 */
export function addressWith(changes) {
  const [path, query] = location.hash.split(/\?(.*)/);
  return path + queryOf({...Object.fromEntries(new URLSearchParams(query)), ...changes});
}

/** @param {LinkKey} link @param {string} [part] @param {Record<string, string>} [query] */
export function linkPath({code, domain}, part = "", query = {}) {
  return `links/${encodeURIComponent(code)}${part}${queryOf({...query, domain})}`;
}

/**
 * Gives the reply's JSON, or a Blob if it is CSV.
 * Throws ApiError. A key that is refused also fires "key-refused" on the window.
 * @param {string} path under api/
 * @param {{method?: string, body?: object, headers?: Record<string, string>}} options
 * @returns {Promise<any>}
 */
export async function api(path, {method = "GET", body, headers = {}} = {}) {
  const key = sessionStorage.getItem(KEY_ITEM);
  const unanswered = () => {
    throw new ApiError("The service did not answer. Try again in a moment.");
  };
  const response = await fetch(`api/${path}`, {
    method,
    body: body && JSON.stringify(body),
    headers: {...headers, "Content-Type": "application/json", Authorization: `Bearer ${key}`},
    signal: /** @type {any} */ (AbortSignal).timeout(TIMEOUT_MS),
  }).catch(unanswered);
  if (response.status === 204) return null;
  const isCsv = String(response.headers.get("Content-Type")).startsWith("text/csv");
  if (response.ok) return (isCsv ? response.blob() : response.json()).catch(unanswered);
  // A proxy's error page is not a problem document.
  const problem = await response.json().catch(() => ({}));
  const detail = problem.detail || `The service answered ${response.status}.`;
  if (response.status === 401 && key === sessionStorage.getItem(KEY_ITEM)) {
    dispatchEvent(new CustomEvent("key-refused", {detail}));
  }
  throw new ApiError(detail, response.status, problem.field);
}

/** @param {string} list a route, and the member of its pages that has the items */
export async function allOf(list) {
  const items = [];
  for (let cursor = ""; cursor !== null;) {
    const page = await api(`${list}${queryOf({cursor, limit: "1000"})}`);
    items.push(...page[list]);
    cursor = page.next_cursor;
  }
  return items;
}
