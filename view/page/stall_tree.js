// What became of a kernel's issue slots, from the top down.

const SLOT_COLOURS = new Map([
  ["issued", "#2a9d6f"],
  ["front_end", "#7c5cc9"],
  ["back_end", "#e0782a"],
  ["execution", "#d9a514"],
  ["memory", "#d4552f"],
  ["synchronization", "#2563c9"],
  ["idle", "#b6bfcb"],
]);

// The tree's nodes, each with its share, and its own colour or else that of the node above.
function slotNodes(run, owner) {
  const colours = [];
  return run.slot_tree.map((node) => {
    colours[node.depth] = SLOT_COLOURS.get(node.name) || colours[node.depth - 1] || MUTED_INK;
    return { ...node, share: owner.slots[node.name], colour: colours[node.depth] };
  });
}

function slotStack(run, owner) {
  const partOf = (node) =>
    h("span", {
      title: `${node.label}: ${percentText(node.share)}`,
      style: { width: `${100 * node.share}%`, background: node.colour },
    });
  return h(
    "div.stack",
    {},
    slotNodes(run, owner)
      .filter((node) => node.counter)
      .map(partOf)
  );
}

function stallSection(run, kernel) {
  const withWarps = 1 - kernel.slots.idle;
  const rowOf = (node) =>
    h(
      node.depth ? "tr" : "tr.top",
      { title: definitionOf(run, node.counter).meaning, "data-slots": node.name },
      h("td.text", { style: { paddingLeft: `${18 * node.depth}px` } }, node.label),
      h("td", {}, percentText(node.share)),
      h("td.muted", {}, node.name !== "idle" && percentText(node.share / withWarps)),
      h("td", {}, meter(node.share, node.colour))
    );
  const rows = slotNodes(run, kernel)
    .filter((node) => !node.depth || node.share >= 0.005 * withWarps)
    .map(rowOf);
  const subtitle = "The bold rows sum to 100%. Slight causes are left out";
  const tree = table(
    ["", "of all", h("th", { title: "Of the slots that had a warp" }, "not idle"), ""],
    rows
  );
  return section("stalls", "Issue slots", subtitle, slotStack(run, kernel), tree);
}
