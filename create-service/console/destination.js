// From what a person types as a destination to a URL.

import {ApiError} from "./api.js";

const LABEL = "[\\p{L}\\p{M}\\p{N}_-]+";
const DOTTED_NAME = new RegExp(`^(${LABEL}[.。])+\\p{L}${LABEL}\\.?$`, "u");
const ONE_WORD = new RegExp(`^(?!https?$|\\d+$)${LABEL}$`, "iu");
const ADDRESS = /^(localhost|\d+(\.\d+){3}|\[[\da-f:.]+\])$/i;

/** @param {string} text @returns {string | null} null if it cannot be what was meant */
function urlOf(text) {
  const [, scheme, authority] = /^(https?:\/\/)?([^/?#]*)/i.exec(text) || [];
  const host = authority.replace(/^.*@/, "").replace(/:\d+$/, "");
  const isHost = DOTTED_NAME.test(host) || ADDRESS.test(host);
  // A name without a dot can be a host on a company's network, but only a scheme shows that it is.
  if (scheme) return isHost || ONE_WORD.test(host) ? text : null;
  if (isHost && !authority.includes("@")) return `https://${text}`;
  // The service decides which other schemes are allowed.
  return /^(?!https?:)[a-z][a-z0-9+.-]*:/i.test(text) ? text : null;
}

/**
 * The URL that was probably meant, if `text` is one with a usual slip.
 * @param {string} text
 */
function suggestion(text) {
  const bare = text.replace(/^["'“‘<(]+|["'”’>)]+$/g, "");
  const scheme = /^http[:;/]/i.test(bare) ? "http://" : "https://";
  const rest = bare.replace(/^(https?[:;/]+\s*)+/i, "")
    .replace(/^[^/]*/, (host) => host.replace(/,/g, "."));
  return urlOf(rest) === `https://${rest}` ? scheme + rest : null;
}

/**
 * The field's URL, with "https://" in front if it has no scheme. Browsers and the API take
 * "https//example.com" and "123" for hosts, but these would make dead links, so they throw here.
 * @param {HTMLInputElement} field
 */
export function destinationOf(field) {
  const text = field.value.trim();
  // The field starts with the link's present destination, which the service has accepted.
  const url = text === field.defaultValue ? text : urlOf(text);
  if (url !== null) return url;
  const meant = suggestion(text);
  throw new ApiError(`This is not a web address. ${meant ? `Did you mean ${meant}?` :
    "Write it like example.com/page, or in full with https://."}`, 400, field.name);
}
