// Where and when one launch's accesses went.

const SECTOR_BYTES = 32;
const MAP_TITLES = new Map([
  ["address_by_time", "Address against time"],
  ["slice_by_sm", "SM against L2 slice"],
  ["bank_by_time", "Shared-memory banks against time"],
  ["address_by_thread", "Thread against address"],
  ["address_by_instruction", "Instruction against address"],
]);
const HEAT_RAMP = [
  [253, 226, 160],
  [243, 146, 60],
  [200, 56, 70],
  [74, 20, 92],
];

// For a share from 0 to 1.
function heatColour(share) {
  const position = share * (HEAT_RAMP.length - 1);
  const step = Math.min(Math.floor(position), HEAT_RAMP.length - 2);
  return HEAT_RAMP[step].map(
    (low, channel) => low + (HEAT_RAMP[step + 1][channel] - low) * (position - step)
  );
}

function heatCanvas(rows, width, most) {
  const canvas = h("canvas", { width, height: rows.length });
  const image = new ImageData(width, rows.length);
  rows.forEach((row, y) =>
    row.forEach((count, x) => {
      if (count)
        image.data.set([...heatColour(count / most), 255], 4 * ((rows.length - 1 - y) * width + x));
    })
  );
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

const axisName = (axis) => (axis.name === "sector" ? "address" : axis.name);

function axisText(axis, value) {
  return axis.name === "sector" ? `0x${(value * SECTOR_BYTES).toString(16)}` : countText(value);
}

function binText(kernel, axis, bin) {
  const first = axis.first + bin * axis.step;
  const place =
    axis.name === "instruction" && axis.step === 1 && (kernel.map_instructions || [])[first];
  if (place) return place.traced ? `PC ${place.ptx}` : `PTX line ${place.ptx_line}: ${place.ptx}`;
  const last = axis.step > 1 ? ` to ${axisText(axis, first + axis.step - 1)}` : "";
  return `${axisName(axis)} ${axisText(axis, first)}${last}`;
}

function axisEnds(kind, axis, bins) {
  const texts = [
    axisText(axis, axis.first),
    axisName(axis),
    axisText(axis, axis.first + bins * axis.step - 1),
  ];
  return h(
    kind,
    {},
    texts.map((text) => h("span", {}, text))
  );
}

function heatMap(kernel, name, { rows, x, y, counts }) {
  const width = greatest(rows.map((row) => row.length));
  if (!width) return null;
  const most = greatest(rows.map(greatest));
  const canvas = heatCanvas(rows, width, most);
  const binAt = (offset, size, bins) =>
    Math.max(0, Math.min(bins - 1, Math.floor((offset / size) * bins)));
  addTip(canvas, (event) => {
    const column = binAt(event.offsetX, canvas.clientWidth, width);
    const row = rows.length - 1 - binAt(event.offsetY, canvas.clientHeight, rows.length);
    return [
      `${countText(rows[row][column])} ${counts}`,
      binText(kernel, x, column),
      binText(kernel, y, row),
    ];
  });
  const background = `linear-gradient(to right, ${HEAT_RAMP.map((colour) => `rgb(${colour})`)})`;
  return h(
    "div",
    { "data-map": name },
    h("h3", {}, MAP_TITLES.get(name) || name),
    h(
      "div.map",
      {},
      axisEnds("div.ends.upright", y, rows.length),
      canvas,
      h("span"),
      axisEnds("div.ends", x, width)
    ),
    muted("0", h("span.ramp", { style: { background } }), `${countText(most)} ${counts}`)
  );
}

function heatMapSection(kernel) {
  const maps = Object.entries(kernel.maps || {}).map(([name, map]) => heatMap(kernel, name, map));
  if (!maps.length) return null;
  const subtitle = `Of launch ${countText(kernel.mapped_launch)}. Addresses count from the start of device memory`;
  return section("maps", "Heat maps", subtitle, h("div.maps", {}, maps));
}
