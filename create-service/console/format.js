// Numbers and times, in the reader's language and time zone.

/** @param {number} value */
export const count = (value) => value.toLocaleString(undefined, {maximumFractionDigits: 1});

/** @param {string} time */
export const day = (time) => new Date(time).toLocaleDateString(undefined, {dateStyle: "medium"});

/** @param {string} time */
export function moment(time) {
  return new Date(time).toLocaleString(undefined, {dateStyle: "medium", timeStyle: "short"});
}

/** @param {number} value @param {string} noun */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/**
 * The local time as a datetime-local field holds it.
 * @param {Date} time
 */
export function localTime(time) {
  return new Date(time.getTime() - time.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
}

/**
 * The API's sentences, with the times in them as the reader writes them.
 * @param {(string | null)[]} sentences
 */
export const prose = (sentences) =>
  sentences.filter(Boolean).join(" ").replace(/\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)/g, moment);

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${count(ms)} ms`;
  if (ms < 120000) return `${count(ms / 1000)} s`;
  return ms < 7200000 ? `${Math.round(ms / 60000)} min` : `${count(ms / 3600000)} h`;
}

/**
 * A short link as people write it: no scheme, and its code not escaped.
 * @param {{short_url: string}} link
 */
export const shortName = (link) => decodeURI(link.short_url).replace(/^https?:\/\//, "");
