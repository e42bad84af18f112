// A job's ranks, or a program's processes, side by side. view/spread.h describes the data.

const groupTitle = (group) => `${group.scope} ${group.name}`.trim();
const metricText = (row) =>
  row.metric.startsWith("host_") ? `${row.metric} (host measurement)` : row.metric;

function memberChart(members, group, row) {
  const text = (value) => amountText(value, row.unit);
  const isUneven = row.most > row.least;
  const backgroundColor = row.values.map((value) =>
    colourAt(isUneven && value === row.most ? 1 : 0)
  );
  const title = `${shorten(groupTitle(group), 80)}: ${metricText(row)}`;
  return chartIn("div.chart.middle", title, {
    type: "bar",
    data: {
      labels: members,
      datasets: [{ data: row.values, backgroundColor, maxBarThickness: 70 }],
    },
    options: {
      scales: {
        x: { grid: { display: false } },
        y: { ticks: { maxTicksLimit: 5, callback: text } },
      },
      plugins: {
        legend: { display: false },
        title: { display: true, text: title },
        tooltip: { callbacks: { label: (item) => text(item.parsed.y) } },
      },
    },
  }).box;
}

function ranksSection({ members, groups, group_count: groupCount, unfinished }) {
  const picture = h("div");
  const choices = [];
  const choose = (group, row) => {
    markChosen(
      choices.map((choice) => choice.element),
      (index) => choices[index].row === row
    );
    refill(picture, memberChart(members, group, row));
  };
  const rowOf = (group, row) => {
    const element = choiceRow(
      () => choose(group, row),
      textCell(metricText(row)),
      [row.least, row.mean, row.most].map((value) => h("td", {}, amountText(value, row.unit))),
      h("td", {}, percentText(row.imbalance)),
      textCell(row.most > row.least ? row.most_at : "")
    );
    choices.push({ group, row, element });
    return element;
  };
  const rows = groups.map((group) => [
    h("tr.group", {}, h("td.text", { colspan: 6, title: groupTitle(group) }, groupTitle(group))),
    group.rows.map((row) => rowOf(group, row)),
  ]);
  const first = ["cycles", "ptx_thread_insts", "elapsed_ns"]
    .map((metric) => choices.find(({ row }) => row.metric === metric))
    .find(Boolean);
  if (first) choose(first.group, first.row);
  const noun = members.every((member) => member.startsWith("rank")) ? "ranks" : "processes";
  return [
    unfinished.length > 0 &&
      note(`These were killed, or are still going: ${shorten(unfinished.join(", "), 400)}.`),
    section(
      "ranks",
      `${countText(members.length)} ${noun}`,
      "Imbalance is the most over the mean, less 1. Choose a row to chart it",
      picture,
      table(
        [textHeading("figure"), "least", "mean", "most", "imbalance", textHeading("most at")],
        rows
      ),
      groupCount > groups.length &&
        muted(
          `warpsim merge gives ${countText(groupCount - groups.length)} more kernels and regions.`
        )
    ),
  ];
}
