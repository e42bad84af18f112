// Figures as text. One that was not counted is a dash, so 0 always means none.

const NONE = "–";
const PREFIXES = ["n", "µ", "m", "", "k", "M", "G", "T", "P", "E"];
const WHOLE_NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

const isKnown = (value) => Number.isFinite(value);
const sum = (values) => values.reduce((total, value) => total + (value || 0), 0);
const greatest = (values) => values.reduce((most, value) => (value > most ? value : most), 0);
const countText = (value) => (isKnown(value) ? WHOLE_NUMBERS.format(value) : NONE);
const percentText = (value) => (isKnown(value) ? `${(100 * value).toFixed(1)}%` : NONE);
const plural = (count, one, many = `${one}s`) => `${countText(count)} ${count === 1 ? one : many}`;
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
const wordsOf = (name) =>
  name.replace(/_/g, " ").replace(/\b(l1|l2|dram|fp\d+)\b/g, (word) => word.toUpperCase());
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function scaledText(value, unit, digits = 3) {
  if (!isKnown(value)) return NONE;
  if (value <= 0) return `0 ${unit}`;
  const rounded = Number(value.toPrecision(digits));
  const power = Math.max(
    unit === "s" ? -3 : 0,
    Math.min(6, Math.floor(Math.log10(rounded) / 3 + 1e-12))
  );
  return `${Number((rounded / 1000 ** power).toPrecision(digits))} ${PREFIXES[power + 3]}${unit}`;
}

const timeText = (ns, digits) => scaledText(ns / 1e9, "s", digits);

function amountText(value, unit) {
  if (!isKnown(value)) return NONE;
  if (unit === "fraction") return percentText(value);
  if (unit === "ns") return timeText(value);
  if (unit === "bytes") return scaledText(value, "B");
  if (unit === "s" || unit.endsWith("/s")) return scaledText(value, unit);
  if (Number.isInteger(value) || value >= 1000) return countText(value);
  return value < 0.1 ? value.toPrecision(2) : value.toFixed(2);
}

// A counter, a rate or a host measurement of a kernel, a region or a total.
function figureOf(owner, name) {
  if (!owner) return undefined;
  return [owner, owner.counters, owner.rates, owner.host || {}]
    .map((group) => group[name])
    .find(isKnown);
}

const definitionOf = (run, name) => ({ unit: "", meaning: "", ...run.definitions[name] });
const figureText = (run, owner, name) =>
  amountText(figureOf(owner, name), definitionOf(run, name).unit);

function figureCell(run, owner, name) {
  const kind = name.startsWith("host_") ? "td.host" : "td";
  return h(kind, { "data-figure": name }, figureText(run, owner, name));
}

function figureHeading(run, [name, label]) {
  return h(
    name.startsWith("host_") ? "th.host" : "th",
    { title: definitionOf(run, name).meaning },
    label
  );
}

// Those of some [name, label] that any of the owners has.
function knownFigures(figures, owners) {
  return figures.filter(([name]) => owners.some((owner) => isKnown(figureOf(owner, name))));
}
