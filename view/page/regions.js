// A run's regions, with what was measured on the host set apart from what was simulated.

const REGION_COLUMNS = [
  ["passes", "passes"],
  ["launches", "launches"],
  ["elapsed_ns", "elapsed"],
  ["cycles", "cycles"],
  ["ptx_thread_insts", "thread instructions"],
  ["ipc", "IPC per SM"],
  ["memory_stall_ratio", "memory stalls"],
  ["copy_in_bytes", "copied in"],
  ["copy_out_bytes", "copied out"],
];

const HOST_COLUMNS = [
  ["host_ns", "time"],
  ["host_file_read_bytes", "files read"],
  ["host_file_written_bytes", "files written"],
  ["host_file_bytes_per_second", "file rate"],
  ["host_mpi_sent_bytes", "MPI sent"],
  ["host_mpi_received_bytes", "MPI received"],
  ["host_mpi_bytes_per_second", "MPI rate"],
];

function regionSection(run) {
  const { regions } = run;
  if (!regions.length) return null;
  const used = (columns) =>
    columns.filter(([name]) => regions.some((region) => figureOf(region, name) > 0));
  const simulated = used(REGION_COLUMNS);
  const measured = used(HOST_COLUMNS);
  const columns = [...simulated, ...measured];
  const isOneProcess = regions.every((region) => region.process === regions[0].process);
  const rowOf = (region) =>
    h(
      "tr",
      {},
      h(
        "td.text",
        { title: region.path, style: { paddingLeft: `${8 + 16 * Math.min(region.depth, 12)}px` } },
        region.depth || isOneProcess ? region.name : `${region.name} (${region.process})`
      ),
      columns.map(([name]) => figureCell(run, region, name))
    );
  const list = table(
    [textHeading("region"), ...columns.map((column) => figureHeading(run, column))],
    regions.map(rowOf)
  );
  const over = (kind, text, colspan) => colspan > 0 && h(kind, { colspan }, text);
  list
    .querySelector("thead")
    .prepend(
      h(
        "tr",
        {},
        h("th"),
        over("th", "simulated", simulated.length),
        over("th.host", "host measurements", measured.length)
      )
    );
  const leftOut = run.region_count - regions.length;
  return section(
    "regions",
    "Regions",
    "Host measurements are of the machine that ran the program, and differ from run to run",
    list,
    leftOut > 0 && muted(`The stats file has ${plural(leftOut, "more region")}.`)
  );
}
