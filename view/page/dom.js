// Builds elements. Text only ever becomes a text node or an attribute's value, never markup.

const isShown = (child) => child !== undefined && child !== null && child !== false;

// `kind` is a tag and its classes, as in "td.text". Children may be lists, or absent.
function h(kind, attributes, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes || {})) {
    if (name === "style") Object.assign(element.style, value);
    else if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  fill(element, children);
  return element;
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
}

const byId = (id) => document.getElementById(id);
const muted = (...text) => h("p.muted", {}, text);
const note = (text) => h("p.note", {}, text);
const textCell = (text) => h("td.text", { title: text }, text);

function section(id, title, subtitle, ...children) {
  return h("section", { id }, h("h2", {}, title, subtitle && h("small", {}, subtitle)), children);
}

// A heading is an element, or the text of a column of numbers.
function table(headings, rows) {
  const cells = headings.filter(isShown).map((text) => (text.tagName ? text : h("th", {}, text)));
  const head = h("thead", {}, h("tr", {}, cells));
  return h("div.scroll", {}, h("table", {}, head, h("tbody", {}, rows)));
}

const textHeading = (text) => h("th.text", {}, text);

// A row that a click or the Enter key chooses.
function choiceRow(choose, ...cells) {
  const keydown = (event) => event.key === "Enter" && choose();
  return h("tr.choice", { tabindex: 0, click: choose, keydown }, cells);
}

function markChosen(rows, isChosen) {
  rows.forEach((row, index) => row.classList.toggle("chosen", isChosen(index)));
}

function meter(share, background) {
  const width = `${100 * Math.min(share || 0, 1)}%`;
  return h("span.meter", {}, h("span", { style: { width, background } }));
}

// Its content is built when it is first opened.
function foldedSection(id, title, build) {
  const details = h("details", {}, h("summary", {}, title));
  details.addEventListener("toggle", () => details.append(build()), { once: true });
  return h("section", { id }, details);
}

// `linesAt` gives the lines for a pointer's event, or null.
function addTip(element, linesAt) {
  const tip = byId("tip");
  element.addEventListener("pointerleave", () => (tip.hidden = true));
  element.addEventListener("pointermove", (event) => {
    const lines = linesAt(event);
    tip.hidden = !lines;
    if (!lines) return;
    tip.textContent = lines.filter(Boolean).join("\n");
    tip.style.left = "0";
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
  });
}
