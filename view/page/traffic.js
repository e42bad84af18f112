// The bytes that a kernel moved at each level of the hierarchy.

function trafficSection(kernel) {
  const { rates } = kernel;
  const { dram_read_bursts: reads, dram_write_bursts: writes } = kernel.counters;
  const speedAt = (level) => rates[`${level}_bytes_per_second`];
  const most = greatest(Object.keys(LEVEL_COLOURS).map(speedAt));
  const place = (name, detail) => h("div.place", {}, h("b", {}, name), h("span.muted", {}, detail));
  const hits = (level) =>
    isKnown(rates[`${level}_hit_rate`]) ? `${percentText(rates[`${level}_hit_rate`])} hits` : NONE;
  const link = (level) => {
    const speed = speedAt(level);
    const style = speed
      ? { height: `${2 + (18 * speed) / most}px`, background: LEVEL_COLOURS[level] }
      : { height: "1px", background: "#c8d0da" };
    const use = `${scaledText(speed, "B/s")} · ${percentText(rates[`${level}_utilization`])} busy`;
    return h(
      "div.link",
      { "data-level": level },
      h("b", {}, scaledText(speed * rates.seconds, "B")),
      h("i", { style }),
      h("span.muted", {}, isKnown(speed) ? use : "not modelled")
    );
  };
  const flow = h(
    "div.flow",
    {},
    place(
      "Shared",
      isKnown(rates.bank_conflict_share)
        ? `${percentText(rates.bank_conflict_share)} conflicts`
        : "unused"
    ),
    link("shared"),
    place("SMs", `IPC ${amountText(rates.ipc, "")}`),
    link("l1"),
    place("L1", hits("l1")),
    link("l2"),
    place("L2", hits("l2")),
    link("dram"),
    place("DRAM", reads + writes > 0 ? `${percentText(reads / (reads + writes))} reads` : "unused")
  );
  return section(
    "traffic",
    "Traffic",
    "Bytes both ways, and how much of the time each level was busy",
    flow
  );
}
