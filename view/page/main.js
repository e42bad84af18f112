// Puts the page together, and keeps track of which run it shows.

function showHeading(run) {
  const command = run.command.join(" ");
  const facts = [
    run.gpu,
    `${run.peaks.sms} SMs at ${run.config.core_clock} MHz`,
    plural(launchCount(run), "launch", "launches"),
  ];
  document.title = `warpsim: ${shorten(command, 80)}`;
  fill(
    byId("heading"),
    h("h1", {}, "warpsim"),
    h("code", { title: command }, command),
    h("span", {}, facts.join(" · "))
  );
}

function showCredits(run) {
  const summary = h(
    "summary",
    {},
    `Simulated by warpsim ${run.warpsim_version}. The charts use Chart.js, under this licence.`
  );
  fill(byId("credits"), h("details", {}, summary, h("pre", {}, byId("licence").textContent)));
}

function startPage(data) {
  const { runs, job } = data;
  const nameOf = (run) => (job && run.rank ? `rank ${run.rank.number}` : run.path);
  const buttons = runs.map((run) => h("button", { click: () => chooseRun(run) }, nameOf(run)));
  let shown = null;
  let chooseKernel = null;

  function chooseRun(run) {
    if (run === shown) return;
    shown = run;
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", runs[index] === run));
    showHeading(run);
    chooseKernel = showRun(byId("run"), run);
    fill(byId("details"), regionSection(run), configSection(run));
  }

  // The sections above the timeline change their height, and it must stay under the pointer.
  function chooseLaunch(index, { symbol, mode }) {
    const top = byId("time").getBoundingClientRect().top;
    const kernel = runs[index].kernels.find(
      (other) => other.kernel === symbol && other.mode === mode
    );
    chooseRun(runs[index]);
    if (kernel) chooseKernel(kernel);
    scrollBy(0, byId("time").getBoundingClientRect().top - top);
  }

  const others = data.file_count - runs.length;
  fill(
    byId("overview"),
    data.caveat && note(job ? sentence(data.caveat) : `Not one job: ${data.caveat}.`),
    job ? ranksSection(job) : runs.length > 1 && compareSection(runs),
    runs.length > 1 &&
      h(
        "div.bar-of-controls",
        { id: "runs" },
        "Details of",
        buttons,
        others > 0 &&
          h(
            "span.muted",
            {},
            `For the other ${countText(others)}, give warpsim report their files alone.`
          )
      )
  );
  chooseRun(runs[0]);
  fill(byId("time"), timelineSection(data, chooseLaunch));
  showCredits(runs[0]);
}

startPage(JSON.parse(byId("data").textContent));
