"""Stats files for the tests of the commands that read them."""

import copy
import json

from harness import FOR_SYSTEM_PROGRAMS, Simulator, passed

# Markup, a spreadsheet's formula, a terminal's escape, and a key that every JavaScript object has.
ODD_TEXTS = [
    "</script><script>alert(1)</script>",
    "<!--<script>",
    "=1+1,\"a\" 'b' \x1b[2J",
    "__proto__",
]


class Samples:
    """Runs report_demo.cu once for each kind of file. `get` gives a copy to change."""

    def __init__(self, cuda, folder):
        self.program = cuda.build("report_demo", "-lineinfo")
        self.sim = Simulator(folder)
        self.texts = {}

    def text(self, kind="plain"):
        twice = ["sh", "-c", '"$0" 1; "$0" 3', self.program]
        in_ranks = 'for r in 1 0; do PMI_SIZE=2 PMI_RANK=$r "$0" $((1 + 2 * r)); done'
        words = {
            "plain": [self.program, 3],
            "other": ["--set=core_clock=700", "--set=gpgpu_vis_inst=1", self.program, 1],
            "functional": ["--functional", self.program, 3],
            "selection": ["--launches=2", self.program, 3],
            "no launches": [self.program, 0],
            "no GPU": ["true"],
            "forked": twice,
            "ranks in one": ["sh", "-c", in_ranks, self.program],
        }[kind]
        if kind not in self.texts:
            flags = ["--gpu", "A100", "--stats", "stats.json"]
            passed(self.sim.warpsim("run", *flags, *words, env=FOR_SYSTEM_PROGRAMS))
            self.texts[kind] = (self.sim.folder / "stats.json").read_text()
        return self.texts[kind]

    def get(self, kind="plain"):
        return json.loads(self.text(kind))

    def killed(self, kind="plain"):
        """The file as it stood after its last launch."""
        return self.text(kind).split("\n],\n")[0] + "\n]}\n"

    def ranks(self, cycles):
        """A rank for each of `cycles`, with that many in its total, first kernel and `main`."""
        ranks = [self.get() for _ in cycles]
        for number, stats in enumerate(ranks):
            stats["rank"] = {"number": number, "count": len(cycles)}
            for owner in stats["total"], stats["kernels"][0], stats["regions"][0]:
                owner["counters"]["cycles"] = cycles[number]
        return ranks


def save(sim, **files):
    """Writes each as NAME.json, and gives those names."""
    for name, content in files.items():
        text = json.dumps(content) if isinstance(content, dict) else content
        data = text.encode() if isinstance(text, str) else text
        (sim.folder / f"{name}.json").write_bytes(data)
    return [f"{name}.json" for name in files]


def save_ranks(sim, ranks):
    return save(sim, **{f"r{index}": stats for index, stats in enumerate(ranks)})


def add_region(stats, name, **host):
    """Adds a region under `main`, with the same figures."""
    region = copy.deepcopy(stats["regions"][0])
    region.update(name=name, path=f"main/{name}", depth=1)
    region["host"].update(host)
    stats["regions"].append(region)
    stats["spans"].append(region_span(name, 1, 1000, 9000))


def region_span(name, depth, start_ns, end_ns):
    times = {"start_ns": start_ns, "end_ns": end_ns}
    return {"kind": "region", "name": name, "depth": depth, "thread": 0, "process": 1, **times}
