// The clicks of a link or of many, in the browser's time zone: over time, and by referrer, country
// and device.

/* global Chart */

import {addressWith, api} from "./api.js";
import {byId, copyOf, element, notify, saveFile, showFacts, typed} from "./dom.js";
import {count, localTime, moment, prose} from "./format.js";
import {poll} from "./poll.js";

const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

// With more days than this, a phone would draw them as hairlines, so they are summed by month.
const MAX_DAYS = 62;

/** @type {Record<string, Intl.DateTimeFormatOptions>} */
const LABELS = {
  minute: {hour: "numeric", minute: "2-digit"},
  hour: {hour: "numeric", minute: "2-digit"},
  day: {month: "short", day: "numeric"},
  month: {month: "short", year: "numeric"},
};

/** @param {string} name */
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/** @param {HTMLCanvasElement} canvas */
function newChart(canvas) {
  // Colours are functions, so that an update follows a change of theme.
  const muted = () => colour("muted");
  const bars = (/** @type {string} */ label, /** @type {string} */ name) =>
    ({label, data: [], backgroundColor: () => colour(name), borderRadius: 2});
  return new Chart(canvas, {
    type: "bar",
    data: {labels: [], datasets: [bars("Clicks", "accent"), bars("Bots", "edge")]},
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: {mode: "index", intersect: false},
      plugins: {legend: {align: "end", labels: {color: muted, boxWidth: 12}}},
      scales: {
        x: {stacked: true, grid: {display: false, drawBorder: false},
          ticks: {color: muted, maxRotation: 0, autoSkipPadding: 24}},
        y: {stacked: true, suggestedMax: 4, grid: {color: () => colour("line"), drawBorder: false},
          ticks: {color: muted, precision: 0, maxTicksLimit: 6}},
      },
    },
  });
}

/**
 * @param {Chart} chart @param {Stats["series"]} series @param {string} interval
 * @returns {string} the same in words, for a screen reader
 */
function drawSeries(chart, series, interval) {
  const unit = interval === "day" && series.length > MAX_DAYS ? "month" : interval;
  const format = new Intl.DateTimeFormat(undefined, LABELS[unit]);
  /** @type {{label: string, clicks: number, bots: number}[]} */
  const bars = [];
  for (const {start, clicks, bots} of series) {
    const label = format.format(new Date(start));
    const last = bars[bars.length - 1];
    if (unit === "month" && last && last.label === label) {
      last.clicks += clicks;
      last.bots += bots;
    } else {
      bars.push({label, clicks, bots});
    }
  }
  chart.data.labels = bars.map(({label}) => label);
  chart.data.datasets[0].data = bars.map(({clicks}) => clicks);
  chart.data.datasets[1].data = bars.map(({bots}) => bots);
  chart.update();
  const spoken = bars.flatMap(({label, clicks}) => clicks > 0 ? [`${label}: ${clicks}`] : []);
  return `Clicks by ${unit}. ${spoken.join("; ") || "None"}.`;
}

/**
 * The local date `days` after that of `time`.
 * @param {Date} time @param {number} days
 */
function dateAfter(time, days) {
  const noon = new Date(time.getFullYear(), time.getMonth(), time.getDate() + days, 12);
  return localTime(noon).slice(0, 10);
}

/**
 * The API's range for what the form has chosen. Its `to` is left out of the range.
 * @param {string} period @param {string} first @param {string} last
 * @returns {Record<string, string>}
 */
function rangeOf(period, first, last) {
  const now = new Date();
  const before = (/** @type {number} */ start, /** @type {number} */ minutes) =>
    new Date(start - minutes * 60000).toISOString();
  switch (period) {
  case "minute": return {interval: "minute", from: before(now.setSeconds(0, 0), 59)};
  case "hour": return {interval: "hour", from: before(now.setMinutes(0, 0, 0), 23 * 60)};
  case "today": return {interval: "hour", from: dateAfter(now, 0)};
  case "yesterday": return {interval: "hour", from: dateAfter(now, -1), to: dateAfter(now, 0)};
  case "week": return {interval: "day", from: dateAfter(now, -6)};
  case "year":
    return {interval: "day", from: dateAfter(new Date(now.getFullYear(), now.getMonth() - 11), 0)};
  case "dates":
    if (!first || !last) throw new Error("Choose a first and a last day.");
    if (last < first) throw new Error("The last day is before the first.");
    return {interval: first === last ? "hour" : "day", from: first,
      to: dateAfter(new Date(`${last}T12:00`), 1)};
  default: return {interval: "day", from: dateAfter(now, -29)};
  }
}

/** @param {string} title @param {Breakdown} entries */
function breakdown(title, entries) {
  if (entries.length === 0) return "";
  const total = entries.reduce((sum, {clicks}) => sum + clicks, 0);
  return element("section", {}, element("h3", {}, title), ...entries.map(({name, clicks}) => {
    const bar = element("p", {}, element("span", {}, name), element("b", {}, count(clicks)));
    bar.style.setProperty("--share", `${100 * clicks / total}%`);
    return bar;
  }));
}

/** @param {Chart} chart @param {Stats} stats @param {boolean} lifetime */
function showStats(chart, stats, lifetime) {
  const {range} = stats;
  showFacts(byId("totals"), [["In this period", count(range.clicks)],
    ["Bots", count(range.bots)], ["All time", lifetime ? count(stats.clicks) : null]]);
  byId("chart").setAttribute("aria-label", drawSeries(chart, stats.series, range.interval));
  // These are kept by UTC day, so they can cover more than the period.
  const {from, to, exact} = stats.breakdown_range;
  const span = exact ? "" : `, ${moment(from)} to ${moment(to)}`;
  byId("breakdowns").replaceChildren(breakdown(`Referrers${span}`, stats.referrers),
    breakdown(`Countries${span}`, stats.countries), breakdown(`Devices${span}`, stats.devices));
  byId("clicks-note").textContent = prose([`Times are in ${TIME_ZONE}.`,
    stats.as_of && `As of ${stats.as_of}.`, ...stats.warnings, stats.note]);
}

/**
 * Fills the view's #clicks. The address keeps the period. Returns a function that gives the chosen
 * range, and one that loads the clicks afresh.
 * @param {Visit} visit
 * @param {{everyMs: number, name: string, lifetime?: boolean,
 *          path: (range: Record<string, string>) => string}} source
 */
export function showClicks({query, signal}, {everyMs, name, lifetime = false, path}) {
  byId("clicks").replaceChildren(copyOf("clicks-part"));
  const chart = newChart(typed("chart", HTMLCanvasElement));
  const period = typed("period", HTMLSelectElement);
  const [first, last] = ["from", "to"].map((id) => typed(id, HTMLInputElement));
  period.value = query.get("period") || "";
  if (!period.value) period.value = "day";
  first.value = query.get("from") || dateAfter(new Date(), -29);
  last.value = query.get("to") || dateAfter(new Date(), 0);
  const range = () => ({...rangeOf(period.value, first.value, last.value), tz: TIME_ZONE});
  first.hidden = last.hidden = period.value !== "dates";
  const refresh = poll({signal, everyMs: () => everyMs, errorPlace: byId("clicks-error"),
    load: async () => api(path({...range(), limit: "6"})),
    show: (stats) => showStats(chart, stats, lifetime)});

  function reload() {
    first.hidden = last.hidden = period.value !== "dates";
    history.replaceState(null, "", addressWith({period: period.value === "day" ? "" : period.value,
      from: first.hidden ? "" : first.value, to: last.hidden ? "" : last.value}));
    for (const id of ["totals", "breakdowns", "clicks-note"]) byId(id).replaceChildren();
    drawSeries(chart, [], "day");
    byId("chart").removeAttribute("aria-label");
    refresh(true);
  }

  const download = async () =>
    saveFile(`${name}-clicks.csv`, await api(path({...range(), limit: "1000", format: "csv"})));
  byId("csv").onclick = () => download().catch((error) => notify(error.message));
  byId("range").onchange = reload;
  const theme = matchMedia("(prefers-color-scheme: dark)");
  theme.addEventListener("change", () => chart.update(), {signal});
  signal.addEventListener("abort", () => chart.destroy());
  return {range, reload};
}
