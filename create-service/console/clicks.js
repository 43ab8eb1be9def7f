// A link's clicks: over time, and by referrer, country and device.

/* global Chart */

import {api, linkPath} from "./api.js";
import {byId, element, poll, showFacts, typed} from "./dom.js";
import {count, moment} from "./format.js";

const DAY_MS = 86400000;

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

/** @param {string} start @param {string} interval */
function pointLabel(start, interval) {
  const time = new Date(start);
  // Days are counted in UTC.
  return interval === "day" ?
    time.toLocaleDateString(undefined, {month: "short", day: "numeric", timeZone: "UTC"}) :
    time.toLocaleTimeString(undefined, {timeStyle: "short"});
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

/** @param {Chart} chart @param {Stats} stats */
function showStats(chart, stats) {
  const {range, series} = stats;
  showFacts(byId("totals"), [["In this period", count(range.clicks)],
    ["Bots", count(range.bots)], ["All time", count(stats.clicks)]]);
  chart.data.labels = series.map(({start}) => pointLabel(start, range.interval));
  chart.data.datasets[0].data = series.map(({clicks}) => clicks);
  chart.data.datasets[1].data = series.map(({bots}) => bots);
  chart.update();
  const spoken = series.flatMap(({clicks}, i) =>
    clicks > 0 ? [`${chart.data.labels[i]}: ${clicks}`] : []);
  byId("chart").setAttribute("aria-label",
    `Clicks by ${range.interval}. ${spoken.join("; ") || "None"}.`);
  byId("breakdowns").replaceChildren(breakdown("Referrers", stats.referrers),
    breakdown("Countries", stats.countries), breakdown("Devices", stats.devices));
  byId("clicks-note").textContent = [
    stats.as_of && `As of ${moment(stats.as_of)}.`,
    range.interval !== "day" && "Referrers, countries and devices cover whole UTC days.",
    stats.note,
  ].filter(Boolean).join(" ");
}

/** @param {string} period @returns {Record<string, string>} */
function periodQuery(period) {
  if (period !== "year") return {interval: period};
  return {interval: "day", from: new Date(Date.now() - 364 * DAY_MS).toISOString().slice(0, 10)};
}

/** @param {Link} link @param {AbortSignal} signal */
export function showClicks(link, signal) {
  const chart = newChart(typed("chart", HTMLCanvasElement));
  const period = typed("period", HTMLSelectElement);
  let following = new AbortController();

  function follow() {
    following.abort();
    following = new AbortController();
    const path = linkPath(link, "/stats", {...periodQuery(period.value), limit: "6"});
    poll({signal: following.signal, everyMs: 5000, errorPlace: byId("clicks-error"),
      load: () => api(path), show: (stats) => showStats(chart, stats)});
  }

  const theme = matchMedia("(prefers-color-scheme: dark)");
  theme.addEventListener("change", () => chart.update(), {signal});
  period.addEventListener("change", follow);
  signal.addEventListener("abort", () => {
    following.abort();
    chart.destroy();
  });
  follow();
}
