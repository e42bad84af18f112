// What differs between runs, in the config and in the results. Changes are from the first run.

const COMPARED_FIGURES = [
  "launches",
  "seconds",
  "cycles",
  "elapsed_ns",
  "ptx_thread_insts",
  "ipc",
  "occupancy",
  "memory_stall_ratio",
  "coalescing",
  "bank_conflict_share",
  "l1_hit_rate",
  "l2_hit_rate",
  "dram_bytes_per_second",
];
const TIME_FIGURES = new Set(["seconds", "cycles", "elapsed_ns"]);

const allSame = (values) => values.every((value) => value === values[0]);

function configDifferences(runs) {
  const names = [...new Set(runs.flatMap((run) => Object.keys(run.config)))];
  const rows = [
    ["command", runs.map((run) => run.command.join(" "))],
    ["warpsim", runs.map((run) => run.warpsim_version)],
    ...names.map((name) => [`-${name}`, runs.map((run) => run.config[name])]),
  ].filter(([, values]) => !allSame(values));
  if (!rows.length) return muted("The commands and the configs are the same.");
  const cellOf = (value) => textCell(value === undefined ? NONE : `${value}`);
  return table(
    [textHeading("setting"), ...runs.map((run) => textHeading(run.path))],
    rows.map(([name, values]) => h("tr", {}, textCell(name), values.map(cellOf)))
  );
}

// The total, and each kernel and region that any run has, with each run's own or undefined.
function comparedOwners(runs) {
  const groups = new Map([["total", { title: "total", owners: runs.map((run) => run.total) }]]);
  const add = (key, title, index, owner) => {
    if (!groups.has(key)) groups.set(key, { title, owners: runs.map(() => undefined) });
    groups.get(key).owners[index] = owner;
  };
  runs.forEach((run, index) =>
    run.kernels.forEach((kernel) =>
      add(`${kernel.mode} ${kernel.kernel}`, `kernel ${kernelName(kernel)}`, index, kernel)
    )
  );
  runs.forEach((run, index) => {
    const isOneProcess = allSame(run.regions.map((region) => region.process));
    for (const region of run.regions) {
      const title = isOneProcess
        ? `region ${region.path}`
        : `region ${region.path} (${region.process})`;
      add(title, title, index, region);
    }
  });
  return [...groups.values()];
}

function changeCell(name, unit, first, value) {
  if (!isKnown(first) || !isKnown(value) || first === value) return h("td");
  const sign = value > first ? "+" : "−";
  const gap = Math.abs(value - first);
  const kind = TIME_FIGURES.has(name) ? (value < first ? "td.better" : "td.worse") : "td";
  if (unit === "fraction") return h(kind, {}, `${sign}${(100 * gap).toFixed(1)} points`);
  return h(kind, {}, first > 0 && `${sign}${percentText(gap / first)}`);
}

function resultRows(runs, { title, owners }, showsAll) {
  const present = owners.filter(Boolean);
  const every = present.flatMap((owner) => [
    ...Object.keys(owner.rates),
    ...Object.keys(owner.counters),
  ]);
  const names = [...new Set(showsAll ? [...COMPARED_FIGURES, ...every] : COMPARED_FIGURES)];
  const rowOf = (name, cellAt, changeAt) =>
    h(
      "tr",
      {},
      textCell(name),
      runs.map((run, index) => [cellAt(index), index > 0 && changeAt(index)])
    );
  const rows = names
    .map((name) => [name, owners.map((owner) => figureOf(owner, name))])
    .filter(([, values]) => !allSame(values))
    .map(([name, values]) =>
      rowOf(
        name,
        (index) => figureCell(runs[index], owners[index], name),
        (index) => changeCell(name, definitionOf(runs[0], name).unit, values[0], values[index])
      )
    );
  const limits = owners.map(limitText);
  if (!allSame(limits))
    rows.unshift(
      rowOf(
        "limited by",
        (index) => h("td", {}, limits[index]),
        () => h("td")
      )
    );
  return rows.length
    ? [h("tr.group", {}, h("td.text", { colspan: 2 * runs.length, title }, title)), rows]
    : [];
}

function compareSection(runs) {
  const groups = comparedOwners(runs);
  const results = h("div", { id: "results" });
  const headings = () => runs.flatMap((run, index) => (index ? [run.path, "change"] : [run.path]));
  const show = (showsAll) => {
    const rows = groups.flatMap((group) => resultRows(runs, group, showsAll));
    fill(
      results,
      rows.length
        ? table([textHeading("figure"), ...headings()], rows)
        : muted("These results are the same.")
    );
  };
  show(false);
  const toggle = h("input", { type: "checkbox", change: (event) => show(event.target.checked) });
  const stacks = runs
    .filter((run) => run.total.slots)
    .map((run) => [
      h("span.muted", {}, `${run.path}: ${figureText(run, run.total, "seconds")}`),
      slotStack(run, run.total),
    ]);
  return [
    runs.slice(1).map((run) => notesOn(run).map((text) => note(`${run.path}: ${text}`))),
    section(
      "compare",
      "What differs",
      `Changes are from ${runs[0].path}`,
      h(
        "div.pair",
        {},
        h(
          "div",
          {},
          stacks.length > 0 && [h("h3", {}, "Issue slots"), stacks],
          h("h3", {}, "Config"),
          h("div", { id: "settings" }, configDifferences(runs))
        ),
        h(
          "div",
          {},
          h("h3", {}, "Results ", h("label.muted", {}, toggle, "every counter")),
          results
        )
      )
    ),
  ];
}
