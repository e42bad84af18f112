// Kernels, copies and regions in simulated time. view/page_timeline.h describes the data.

const LABEL_WIDTH = 160;
const ROW_HEIGHT = 22;
const AXIS_HEIGHT = 22;
const LEAST_VIEW_NS = 20;
const SEVERAL = { kind: "several", name: "several" };
const KIND_COLOURS = { region: "#dbe3ee", copy: "#7f93a8", several: "#566273" };

const barOf = ([start, end, label, count, ...details], labels) => ({
  start,
  end,
  count,
  details,
  ...(labels[label] || SEVERAL),
});

// A row for each process's name, and for each row of bars.
function timelineRows({ tracks, labels }) {
  const kernels = [...new Set(labels.filter((label) => label.symbol).map((label) => label.name))];
  const colours = new Map(kernels.map((name, index) => [name, colourAt(index)]));
  const coloured = labels.map((label) => ({
    ...label,
    colour: label.symbol && colours.get(label.name),
  }));
  const isOneProcess = tracks.every((track) => track.process === tracks[0].process);
  return tracks.flatMap((track, index) => {
    const isNewProcess = !isOneProcess && (!index || tracks[index - 1].process !== track.process);
    const rows = track.rows.map((bars, row) => ({
      track,
      label: row ? "" : track.label,
      bars: bars.map((bar) => barOf(bar, coloured)),
    }));
    return isNewProcess ? [{ track, heading: track.process, bars: [] }, ...rows] : rows;
  });
}

function extentOf(bars) {
  const start = bars.reduce((least, bar) => Math.min(least, bar.start), Infinity);
  const end = greatest(bars.map((bar) => bar.end));
  const margin = Math.max((end - start) / 50, LEAST_VIEW_NS);
  return { start: Math.max(0, start - margin), end: end + margin };
}

// Round times within the view, with texts that tell them apart.
function timeTicks({ start, end }) {
  const rough = (end - start) / 8;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const digits = Math.min(15, Math.max(3, Math.ceil(Math.log10(end / step)) + 1));
  const first = Math.ceil(start / step) * step;
  return Array.from({ length: Math.floor((end - first) / step) + 1 }, (_, index) => {
    const value = first + index * step;
    return { value, label: timeText(value, digits) };
  });
}

function describeBar({ start, end, count, details, kind, name, mode }) {
  const time = `${timeText(end - start)}, from ${timeText(start, 7)}`;
  const title = count > 1 ? `${name}: ${countText(count)} joined` : shorten(name, 300);
  if (details.length === 1) return [title, time, scaledText(details[0], "B")];
  if (kind !== "kernel" || count > 1) return [title, time];
  const [number, cycles, grid, block, ending] = details;
  const cost = mode === "timing" ? plural(cycles, "cycle") : "not timed";
  return [
    title,
    time,
    `launch ${number}: ${cost}`,
    `grid (${grid}), block (${block})`,
    ending && `end: ${ending}`,
  ];
}

class Timeline {
  // `onView` hears of each new view, and `onKernel` of a click on a launch.
  constructor(rows, onView, onKernel) {
    Object.assign(this, { rows, onView });
    this.whole = this.view = extentOf(rows.flatMap((row) => row.bars));
    const height = `${AXIS_HEIGHT + ROW_HEIGHT * rows.length}px`;
    this.canvas = h("canvas", { role: "img", "aria-label": "Timeline", style: { height } });
    this.listen(onKernel);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  get nsPerPixel() {
    return (this.view.end - this.view.start) / Math.max(1, this.canvas.clientWidth - LABEL_WIDTH);
  }

  timeAt(x) {
    return this.view.start + (x - LABEL_WIDTH) * this.nsPerPixel;
  }

  show({ start, end }) {
    const length = Math.min(
      Math.max(end - start, LEAST_VIEW_NS),
      this.whole.end - this.whole.start
    );
    const first = Math.max(this.whole.start, Math.min(start, this.whole.end - length));
    this.view = { start: first, end: first + length };
    this.draw();
    this.onView(this.view);
  }

  zoom(factor, centre = (this.view.start + this.view.end) / 2) {
    this.show({
      start: centre - (centre - this.view.start) * factor,
      end: centre + (this.view.end - centre) * factor,
    });
  }

  // The row under the pointer, and its nearest bar within a few pixels.
  hit({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY - AXIS_HEIGHT) / ROW_HEIGHT)];
    if (!row || offsetX < LABEL_WIDTH) return {};
    const time = this.timeAt(offsetX);
    const reach = 3 * this.nsPerPixel;
    const distance = (bar) => Math.max(bar.start - time, time - bar.end, 0);
    const [bar] = row.bars
      .filter((near) => distance(near) <= reach)
      .sort((a, b) => distance(a) - distance(b));
    return { row, bar };
  }

  listen(onKernel) {
    const on = (name, handle) => this.canvas.addEventListener(name, handle, { passive: false });
    let drag = null;
    addTip(this.canvas, (event) => {
      const { bar } = this.hit(event);
      return bar && !event.buttons ? describeBar(bar) : null;
    });
    on("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a plain wheel scrolls the page
      event.preventDefault();
      this.zoom(
        Math.exp(Math.max(-0.5, Math.min(0.5, event.deltaY / 100))),
        this.timeAt(event.offsetX)
      );
    });
    on("pointerdown", (event) => {
      drag = { x: event.clientX, view: this.view, hasMoved: false };
      this.canvas.setPointerCapture(event.pointerId);
    });
    on("pointermove", (event) => {
      if (!drag || !event.buttons) return;
      drag.hasMoved = drag.hasMoved || Math.abs(event.clientX - drag.x) > 3;
      const shift = (drag.x - event.clientX) * this.nsPerPixel;
      if (drag.hasMoved) this.show({ start: drag.view.start + shift, end: drag.view.end + shift });
    });
    on("click", (event) => {
      const { row, bar } = drag && drag.hasMoved ? {} : this.hit(event);
      drag = null;
      if (bar && bar.symbol) onKernel(row.track.run, bar);
    });
    on("dblclick", (event) => {
      const { bar } = this.hit(event);
      this.show(bar ? extentOf([bar]) : this.whole);
    });
  }

  draw() {
    const { canvas, view, nsPerPixel } = this;
    const { clientWidth: width, clientHeight: height } = canvas;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    const xOf = (ns) => LABEL_WIDTH + (ns - view.start) / nsPerPixel;
    const box = (colour, ...rectangle) =>
      Object.assign(pen, { fillStyle: colour }).fillRect(...rectangle);
    const write = (colour, ...text) => Object.assign(pen, { fillStyle: colour }).fillText(...text);
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: `12px ${Chart.defaults.font.family}`, textBaseline: "middle" });
    for (const { value, label } of timeTicks(view)) {
      box(GRID_COLOUR, Math.round(xOf(value)), 4, 1, height);
      if (xOf(value) + 4 + pen.measureText(label).width < width)
        write(MUTED_INK, label, xOf(value) + 4, 10);
    }
    this.rows.forEach(({ heading, label, bars }, index) => {
      const top = AXIS_HEIGHT + index * ROW_HEIGHT;
      const middle = top + ROW_HEIGHT / 2 + 1;
      if (heading) box("#eef1f5", 0, top + 1, width, ROW_HEIGHT - 2);
      write(heading ? INK : MUTED_INK, heading || label, heading ? 4 : 12, middle);
      for (const bar of bars) {
        if (bar.end < view.start || bar.start > view.end) continue;
        const left = Math.max(xOf(bar.start), LABEL_WIDTH);
        const length = Math.min(xOf(bar.end), width) - left;
        box(
          bar.colour || KIND_COLOURS[bar.kind],
          left,
          top + 2,
          Math.max(length > 4 ? length - 1 : length, 1),
          ROW_HEIGHT - 4
        );
        if (length < 36) continue;
        write(
          bar.kind === "region" ? INK : "#fff",
          shorten(bar.name, Math.floor(length / 7)),
          left + 4,
          middle,
          length - 8
        );
      }
    });
  }
}

function timelineSection(data, onKernel) {
  const rows = timelineRows(data.timeline);
  if (!rows.length) return null;
  const charts = overTimeCharts(data);
  const range = h("span.muted", { id: "range" });
  const onView = (view) => {
    range.textContent = `Showing ${timeText(view.end - view.start)} from ${timeText(view.start, 6)}`;
    charts.show(view);
  };
  const timeline = new Timeline(rows, onView, onKernel);
  // A scroll bar beside the rows must not put the charts out of step with them.
  const chartsBox = h("div", { style: { maxWidth: "100%" } }, charts.boxes);
  const align = () => (chartsBox.style.width = `${timeline.canvas.clientWidth}px`);
  new ResizeObserver(() => requestAnimationFrame(align)).observe(timeline.canvas);
  const launches = rows.filter((row) => row.track.of_kernels).flatMap((row) => row.bars);
  const button = (text, click) => h("button", { click }, text);
  const controls = h(
    "div.bar-of-controls",
    {},
    button("Zoom in", () => timeline.zoom(0.5)),
    button("Zoom out", () => timeline.zoom(2)),
    launches.length > 0 && button("Kernels", () => timeline.show(extentOf(launches))),
    button("All", () => timeline.show(timeline.whole)),
    range
  );
  onView(timeline.view);
  const { joined_ns: joined, tracks_left_out: tracks, series_left_out: series } = data.timeline;
  const limits = [
    joined >= 0 && `Neighbours that together last up to ${timeText(joined)} are joined.`,
    tracks > 0 && `Tracks left out: ${countText(tracks)}.`,
    series > 0 && `Devices left out of the charts: ${countText(series)}.`,
  ].filter(Boolean);
  return section(
    "timeline",
    "Timeline",
    "Simulated time. Ctrl and the wheel zoom, dragging pans, and a double click fits a bar",
    controls,
    h("div.scroll", {}, timeline.canvas),
    chartsBox,
    limits.length > 0 && muted(`${limits.join(" ")} warpsim report --perfetto gives them all.`)
  );
}
