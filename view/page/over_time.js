// IPC and bandwidth over time, under the timeline and in step with it.

// In the order of a point's columns, after its time.
const OVER_TIME = [
  {
    rate: "ipc",
    title: "IPC per SM",
    colour: LEVEL_COLOURS.l1,
    text: (value) => `${Number(value.toPrecision(3))}`,
  },
  {
    rate: "l2_bytes_per_second",
    title: "L2",
    colour: LEVEL_COLOURS.l2,
    text: (value) => scaledText(value, "B/s"),
  },
  {
    rate: "dram_bytes_per_second",
    title: "DRAM",
    colour: LEVEL_COLOURS.dram,
    text: (value) => scaledText(value, "B/s"),
  },
];

function overTimeChart(allSeries, { title, colour, text }, column, hasLegend) {
  const isAlone = allSeries.length === 1;
  const datasets = allSeries.map((series, index) => ({
    label: `${series.process}, GPU ${series.device}`,
    data: series.points.map((point) => ({ x: point[0], y: point[column] })),
    borderColor: isAlone ? colour : colourAt(index),
    backgroundColor: isAlone ? `${colour}30` : colourAt(index),
    fill: isAlone,
    stepped: true,
    borderWidth: 1.25,
    pointRadius: 0,
  }));
  return chartIn("div.chart.low", `${title} over time`, {
    type: "line",
    data: { datasets },
    options: {
      parsing: false,
      layout: { autoPadding: false, padding: { top: 10, bottom: 8 } },
      interaction: { mode: "nearest", axis: "x", intersect: false },
      scales: {
        x: {
          type: "linear",
          ticks: { display: false },
          grid: { drawTicks: false },
          afterBuildTicks: (axis) =>
            (axis.ticks = axis.max > axis.min ? timeTicks({ start: axis.min, end: axis.max }) : []),
        },
        y: {
          beginAtZero: true,
          title: { display: true, text: title },
          ticks: { maxTicksLimit: 4, callback: text },
          afterFit: (axis) => (axis.width = LABEL_WIDTH),
        },
      },
      plugins: {
        legend: { display: hasLegend && !isAlone, position: "top" },
        tooltip: {
          callbacks: {
            title: ([item]) => timeText(item.parsed.x, 7),
            label: (item) => `${item.dataset.label}: ${text(item.parsed.y)}`,
          },
        },
      },
    },
  });
}

function overTimeCharts({ timeline, runs }) {
  const charts = OVER_TIME.map((kind, index) => {
    const series = timeline.series.filter(
      ({ run, points }) => points.length > 1 && kind.rate in runs[run].total.rates
    );
    return series.length > 0 && overTimeChart(series, kind, index + 1, index === 0);
  }).filter(Boolean);
  const show = (view) => {
    for (const { chart } of charts) {
      Object.assign(chart.options.scales.x, { min: view.start, max: view.end });
      chart.update();
    }
  };
  return { boxes: charts.map(({ box }) => box), show };
}
