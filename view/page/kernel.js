// One kernel: its verdict, and the sections that give the evidence.

const TILES = [
  ["seconds", "time"],
  ["ipc", "IPC per SM"],
  ["occupancy", "occupancy"],
  ["active_lanes", "active lanes"],
  ["memory_stall_ratio", "memory stalls"],
  ["coalescing", "coalescing"],
  ["bank_conflict_share", "bank conflicts"],
  ["l1_hit_rate", "L1 hits"],
  ["l2_hit_rate", "L2 hits"],
  ["dram_utilization", "DRAM use"],
];

const UNTIMED_TILES = [
  ["launches", "launches"],
  ["blocks", "blocks"],
  ["ptx_warp_insts", "warp instructions"],
  ["ptx_thread_insts", "thread instructions"],
  ["load_thread_insts", "loads"],
  ["store_thread_insts", "stores"],
];

function verdictSection(run, kernel) {
  const [headline, ...reasons] = kernel.verdict
    ? kernel.verdict.text
    : [
        kernel.name,
        isTimed(kernel) ? "It has no verdict." : "It was not timed, so it has no verdict.",
      ];
  const tiles = knownFigures(isTimed(kernel) ? TILES : UNTIMED_TILES, [kernel]).map(
    ([name, label]) =>
      h(
        "div.tile",
        { title: definitionOf(run, name).meaning },
        h("b", { "data-figure": name }, figureText(run, kernel, name)),
        label
      )
  );
  const lines = reasons.map((reason) => h("p", {}, reason));
  return section("verdict", headline, null, lines, h("div.tiles", {}, tiles));
}

function countersSection(run, kernel) {
  const rowOf = (name) =>
    h(
      "tr",
      {},
      textCell(name),
      figureCell(run, kernel, name),
      h("td.prose.muted", {}, definitionOf(run, name).meaning)
    );
  return foldedSection("counters", "Every rate and counter of this kernel", () =>
    table(
      [textHeading("name"), "value", textHeading("meaning")],
      [...Object.keys(kernel.rates), ...Object.keys(kernel.counters)].map(rowOf)
    )
  );
}

function kernelSections(run, kernel) {
  if (!kernel.slots) return countersSection(run, kernel);
  return [
    h("div.pair", {}, stallSection(run, kernel), rooflineSection(run, kernel)),
    trafficSection(kernel),
    codeSection(run, kernel),
    heatMapSection(kernel),
    countersSection(run, kernel),
  ];
}
