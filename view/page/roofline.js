// A kernel's speed against its work for each byte, at each level of the hierarchy.

const ROOF_LEVELS = [
  ["shared", "shared"],
  ["l1", "L1"],
  ["l2", "L2"],
  ["dram", "DRAM"],
];
const ROOF_PRECISIONS = [
  ["fp32", "FP32"],
  ["fp64", "FP64"],
  ["tensor", "tensor"],
];

// A kernel with no FLOPs is measured in machine ops.
function rooflineWork(run, kernel) {
  const flopsOf = (name) => kernel.rates[`${name}_flops_per_second`];
  const flops = sum(["fp16", "fp32", "fp64", "tensor"].map(flopsOf));
  if (!flops) {
    const smHertz = run.peaks.sms * run.config.core_clock * 1e6;
    const ceilings = [{ label: "issue", peak: run.peaks.ipc * smHertz }];
    return { unit: "op", speed: kernel.rates.ipc * smHertz, ceilings };
  }
  const used = ROOF_PRECISIONS.filter(([name]) => flopsOf(name));
  const ceilings = (used.length ? used : ROOF_PRECISIONS.slice(0, 1)).map(([name, label]) => ({
    label,
    peak: run.peaks[`${name}_flops_per_second`],
  }));
  return { unit: "FLOP", speed: flops, ceilings };
}

function logAxis(title, min, max, text) {
  const isPowerOfTen = (value) =>
    Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-9;
  return {
    type: "logarithmic",
    min,
    max,
    title: { display: true, text: title },
    afterBuildTicks: (axis) => (axis.ticks = axis.ticks.filter((tick) => isPowerOfTen(tick.value))),
    ticks: { callback: text, maxRotation: 0 },
  };
}

function rooflineSection(run, kernel) {
  const { unit, speed, ceilings } = rooflineWork(run, kernel);
  const top = greatest(ceilings.map((ceiling) => ceiling.peak));
  const levels = ROOF_LEVELS.map(([name, label]) => ({
    label,
    colour: LEVEL_COLOURS[name],
    peak: run.peaks[`${name}_bytes_per_second`],
    used: kernel.rates[`${name}_bytes_per_second`],
  })).filter(
    ({ label, used, peak }) => peak > 0 && (label === "shared" ? used > 0 : isKnown(used))
  );
  if (!(speed > 0 && top > 0 && levels.length))
    return section("roofline", "Roofline", null, muted("It did no work."));

  const busy = levels.filter((level) => level.used > 0);
  const intensities = [
    ...levels.map((level) => top / level.peak),
    ...busy.map((level) => speed / level.used),
  ];
  const left = 10 ** Math.floor(Math.log10(Math.min(...intensities) / 3));
  const right = 10 ** Math.ceil(Math.log10(Math.max(...intensities) * 2));
  const widest = greatest(levels.map((level) => level.peak));
  const line = (label, colour, points, borderDash) => ({
    label,
    data: points.map(([x, y]) => ({ x, y })),
    borderColor: colour,
    backgroundColor: colour,
    borderDash,
    borderWidth: 2,
    showLine: true,
    pointRadius: 0,
    pointHitRadius: 0,
  });
  const points = busy.map(({ label, colour, used }, index) => ({
    label,
    data: [{ x: speed / used, y: speed }],
    backgroundColor: colour,
    borderWidth: 0,
    pointRadius: 5 + 2 * index, // so that none hides another
    pointHoverRadius: 6 + 2 * index,
  }));
  const dashOf = (label) => (label === "shared" ? [6, 6] : []); // it often lies on that of L1
  const slopes = levels.map(({ label, colour, peak }) =>
    line(
      `${label} ${scaledText(peak, "B/s")}`,
      colour,
      [
        [left, left * peak],
        [top / peak, top],
      ],
      dashOf(label)
    )
  );
  const roofs = ceilings.map(({ label, peak }, index) =>
    line(
      `${label} ${scaledText(peak, `${unit}/s`)}`,
      INK,
      [
        [peak / widest, peak],
        [right, peak],
      ],
      [6, 3 * index]
    )
  );
  const describe = ({ dataset, parsed }) =>
    `${dataset.label}: ${scaledText(parsed.y, `${unit}/s`)} at ${parsed.x.toPrecision(3)} ${unit} a byte`;
  const { box } = chartIn("div.chart", "Roofline", {
    type: "scatter",
    data: { datasets: [...points, ...slopes, ...roofs] },
    options: {
      scales: {
        x: logAxis(`${unit}s for each byte`, left, right, (value) => Number(value.toPrecision(1))),
        y: logAxis(
          `${unit}/s`,
          10 ** Math.floor(Math.log10(Math.min(speed, top) / 5)),
          2 * Math.max(top, speed),
          (value) => scaledText(value, "")
        ),
      },
      plugins: {
        legend: {
          position: "bottom",
          labels: { filter: (item) => item.datasetIndex >= points.length },
        },
        tooltip: { callbacks: { label: describe } },
      },
    },
  });
  const subtitle = `${scaledText(speed, `${unit}/s`)}. A dot for each level, under the roof of its colour`;
  const hasHalves = kernel.rates.fp16_flops_per_second > 0;
  return section(
    "roofline",
    "Roofline",
    subtitle,
    box,
    unit === "op" && muted("This kernel has no FLOPs, so its work is counted in machine ops."),
    hasHalves && muted("FP16 FLOPs are counted, but have no roof here.")
  );
}
