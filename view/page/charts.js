// Colours, and what the Chart.js charts share.

const PALETTE = [
  "#2563c9",
  "#e0782a",
  "#2a9d6f",
  "#c2437c",
  "#7c5cc9",
  "#1d9bb2",
  "#a68a14",
  "#c9473a",
];
const LEVEL_COLOURS = { shared: "#7c5cc9", l1: "#2a9d6f", l2: "#2563c9", dram: "#e0782a" };
const INK = "#1b2430";
const MUTED_INK = "#5d6978";
const GRID_COLOUR = "#e9edf2";

const colourAt = (index) => PALETTE[index % PALETTE.length];

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.color = MUTED_INK;
Chart.defaults.borderColor = GRID_COLOUR;
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.plugins.legend.labels.boxWidth = 12;

// `kind` sets the height. Chart.js sizes the canvas once its box is on the page.
function chartIn(kind, label, config) {
  const canvas = h("canvas", { role: "img", "aria-label": label });
  const box = h(kind, {}, canvas);
  return { box, chart: new Chart(canvas, config) };
}

// Chart.js holds on to a chart until it is destroyed.
function refill(element, ...children) {
  const charts = [...element.querySelectorAll("canvas")].map((canvas) => Chart.getChart(canvas));
  charts.filter(Boolean).forEach((chart) => chart.destroy());
  fill(element, children);
}
