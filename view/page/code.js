// A kernel's source and its PTX or SASS, coloured by cost: the ops that a row issued and the
// stalls it caused.

const CHARGE_COLUMNS = [
  ["ops", "ops", "Machine ops issued"],
  ["sectors", "sectors", "Sectors that global accesses touched"],
  ["needed_sectors", "needed", "Sectors that would do, with each warp's addresses packed"],
  ["conflict_passes", "conflicts", "Passes over shared memory for bank conflicts"],
  ["divergent_branches", "divergent", "Branches at which a warp's lanes parted"],
];

const slotsIn = (stalls) => sum(Object.values(stalls));
const costOf = (row) => (row.ops || 0) + slotsIn(row.caused);
const stallsByShare = (stalls) => Object.entries(stalls).sort((a, b) => b[1] - a[1]);

function stallCell(stalls, busySlots) {
  const title = stallsByShare(stalls)
    .map(([name, slots]) => `${wordsOf(name)}: ${percentText(slots / busySlots)}`)
    .join("\n");
  return h("td", { title }, slotsIn(stalls) > 0 && percentText(slotsIn(stalls) / busySlots));
}

// `describe` gives a row's number and text. Gives the table, and the element of each row.
function codeTable(kernel, rows, describe, choose) {
  const columns = CHARGE_COLUMNS.filter(([name]) => rows.some((row) => row[name]));
  const most = greatest(rows.map(costOf));
  const busySlots = kernel.counters.issue_slots - kernel.counters.stall_idle;
  const elements = rows.map((row) => {
    const [number, text] = describe(row);
    const [cause] = stallsByShare(row.caused);
    const element = choiceRow(
      () => choose(row),
      h("td.line", {}, number),
      h(
        "td.source",
        {
          title: text,
          style: { background: `rgba(232, 100, 40, ${(0.55 * costOf(row)) / most || 0})` },
        },
        text
      ),
      stallCell(row.caused, busySlots),
      textCell(cause ? wordsOf(cause[0]) : ""),
      stallCell(row.waited, busySlots),
      columns.map(([name]) => h("td", { "data-charge": name }, row[name] && countText(row[name])))
    );
    element.classList.toggle("costliest", costOf(row) === most);
    return element;
  });
  const headings = [
    "line",
    "",
    h("th", { title: "Of the slots with a warp: lost in waiting for this" }, "caused"),
    textHeading("mostly"),
    h("th", { title: "Of the slots with a warp: lost while this waited" }, "waited"),
    ...columns.map(([, label, title]) => h("th", { title }, label)),
  ];
  const box = table(headings, elements);
  box.classList.add("code");
  return { box, elements };
}

// Names each file, and marks where lines are left out.
function markFilesAndGaps(lines, elements) {
  lines.forEach((line, index) => {
    const before = lines[index - 1];
    const heading = () =>
      h("tr.group", {}, h("td.source", { colspan: 10, title: line.file }, line.file));
    if (!before || before.file !== line.file) elements[index].before(heading());
    else elements[index].classList.toggle("gap", line.line > before.line + 1);
  });
}

function scrollToRow(box, row) {
  if (row) box.scrollTop = row.offsetTop - box.clientHeight / 2;
}

function showCostliestCode(element) {
  for (const box of element.querySelectorAll(".code"))
    scrollToRow(box, box.querySelector(".costliest"));
}

function codeSection(run, kernel) {
  const { lines, instructions } = kernel;
  if (!kernel.instruction_count) return null;
  if (!instructions.length) {
    return section(
      "code",
      "Code",
      null,
      muted(`Only the slowest kernels have their code here. All is in ${run.path}.`)
    );
  }
  const source = codeTable(
    kernel,
    lines,
    (row) => [row.line, "text" in row ? row.text : "(the file could not be read)"],
    choose
  );
  const [{ traced }] = instructions;
  const language = traced ? "SASS" : "PTX";
  const ptx = codeTable(kernel, instructions, (row) => [!traced && row.ptx_line, row.ptx], choose);
  function choose(chosen) {
    const isAlike = (row) =>
      row === chosen || (Boolean(row.file) && row.file === chosen.file && row.line === chosen.line);
    markChosen(source.elements, (index) => isAlike(lines[index]));
    markChosen(ptx.elements, (index) => isAlike(instructions[index]));
    const { box } = lines.includes(chosen) ? ptx : source;
    scrollToRow(box, box.querySelector(".chosen"));
  }
  markFilesAndGaps(lines, source.elements);
  source.box.id = "source";
  ptx.box.id = "ptx";
  const heading = (name, shown, count) =>
    h(
      "h3",
      {},
      shown < count ? `${name}: the ${countText(shown)} costliest of ${countText(count)}` : name
    );
  return section(
    "code",
    "Code",
    `Coloured by ops issued plus stalls caused. Choose a line to find its ${language}`,
    lines.length
      ? [heading("Source", lines.length, kernel.line_count), source.box]
      : muted(traced ? "The trace has no line numbers." : "Build with -lineinfo to see the source."),
    heading(language, instructions.length, kernel.instruction_count),
    ptx.box
  );
}
