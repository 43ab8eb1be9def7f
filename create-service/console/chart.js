// Clicks over time, as bars.

/* global Chart */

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
export function newChart(canvas) {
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
export function drawSeries(chart, series, interval) {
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
