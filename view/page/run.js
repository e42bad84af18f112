// One run: what to know before reading its figures, and its kernels.

const KERNEL_COLUMNS = [
  ["launches", "launches"],
  ["cycles", "cycles"],
  ["seconds", "time"],
  ["ptx_thread_insts", "thread instructions"],
  ["ipc", "IPC per SM"],
  ["occupancy", "occupancy"],
  ["memory_stall_ratio", "memory stalls"],
];

const LAUNCH_END_NOTES = [
  ["fault", "Launches that faulted before their end"],
  ["limit", "Launches that a -gpgpu_max_* option cut short"],
  ["skipped", "Launches that were skipped, so that whatever depends on their results is wrong"],
];

const isTimed = (kernel) => kernel.mode === "timing";
const kernelName = (kernel) => (isTimed(kernel) ? kernel.name : `${kernel.name} (not timed)`);
const limitText = (kernel) => (kernel && kernel.verdict ? wordsOf(kernel.verdict.limit) : NONE);
const launchCount = (run) => sum(Object.values(run.launch_ends));

function notesOn(run) {
  const exit = run.exit || {};
  const launches = launchCount(run);
  const unknown = Object.entries(run.unknown_opcodes || {}).map(
    ([name, count]) => `${name} (${countText(count)})`
  );
  return [
    !run.finished &&
      "This run was killed, or is still going. The figures are those of the launches that had ended; " +
        "verdicts, code, heat maps, copies and regions are written only at the end.",
    isKnown(exit.signal) && !exit.stopped && `The program was ended by signal ${exit.signal}.`,
    exit.status > 0 && `The program exited with status ${exit.status}.`,
    exit.stopped === true && "The program was stopped after the last chosen launch.",
    launches === 0 && "No kernel was launched.",
    run.config.gpgpu_ptx_sim_mode === true &&
      "This run was in functional mode. It counts instructions but not cycles, and its times are nominal.",
    run.total.covers === "timed" &&
      `Cycles and their totals cover ${countText(run.total.launches)} of the ` +
        `${plural(launches, "launch", "launches")}: only those that were timed.`,
    (run.unmatched_kernels || []).map((name) => `No launch of a kernel named ${name} was timed.`),
    unknown.length > 0 && `Unknown opcodes were timed as integer ops: ${unknown.join(", ")}.`,
    LAUNCH_END_NOTES.map(
      ([end, text]) => run.launch_ends[end] && `${text}: ${countText(run.launch_ends[end])}.`
    ),
  ]
    .flat()
    .filter(Boolean);
}

// Gives the section, and its rows in the order of the kernels.
function kernelTable(run, choose) {
  const columns = knownFigures(KERNEL_COLUMNS, run.kernels);
  const weightName = isTimed(run.kernels[0]) ? "cycles" : "ptx_thread_insts";
  const most = greatest(run.kernels.map((kernel) => figureOf(kernel, weightName)));
  const hasVerdicts = run.kernels.some((kernel) => kernel.verdict);
  const cellsOf = (owner, name, share, limit) => [
    textCell(name),
    h("td", {}, isKnown(share) && meter(share)),
    columns.map(([figure]) => figureCell(run, owner, figure)),
    hasVerdicts && textCell(limit),
  ];
  const rows = run.kernels.map((kernel) => {
    const share = figureOf(kernel, weightName) / most;
    return choiceRow(
      () => choose(kernel),
      cellsOf(kernel, kernelName(kernel), share, limitText(kernel))
    );
  });
  const headings = [
    textHeading("kernel"),
    "",
    ...columns.map((column) => figureHeading(run, column)),
    hasVerdicts && textHeading("limited by"),
  ];
  const totalName = run.total.covers === "timed" ? "total of the timed" : "total";
  // Launches that overlap make the total less than even a lone kernel.
  const isNews = rows.length > 1 || figureOf(run.total, weightName) !== most;
  const total = isNews && h("tr.sum", {}, cellsOf(run.total, totalName, NaN, ""));
  const list = table(headings, [rows, total]);
  list.style.maxHeight = "260px";
  const leftOut = run.kernel_count - rows.length;
  const more =
    leftOut > 0 &&
    muted(`The total and the stats file have ${plural(leftOut, "more kernel")}.`);
  return {
    rows,
    element: section("kernels", "Kernels", "Choose one to see it above and below", list, more),
  };
}

// Fills `element`. Gives a function that shows one of the run's kernels.
function showRun(element, run) {
  const notes = notesOn(run).map(note);
  if (!run.kernels.length) {
    refill(element, notes);
    return () => {};
  }
  const above = h("div");
  const below = h("div");
  const { rows, element: list } = kernelTable(run, choose);
  function choose(kernel) {
    markChosen(rows, (index) => run.kernels[index] === kernel);
    refill(above, verdictSection(run, kernel));
    refill(below, kernelSections(run, kernel));
    showCostliestCode(below);
  }
  refill(element, notes, above, list, below);
  choose(run.kernels[0]);
  return choose;
}

function configSection(run) {
  return foldedSection("config", `Config: ${run.gpu}`, () =>
    table(
      [textHeading("option"), textHeading("value")],
      Object.entries(run.config).map(([name, value]) =>
        h("tr", {}, textCell(`-${name}`), textCell(`${value}`))
      )
    )
  );
}
