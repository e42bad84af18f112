"""Plug-ins, built as a user builds them. Most run on small traces, whose addresses are known."""

import json
import random
import re
import shutil
import subprocess
from functools import cache

import pytest
from harness import BUILD, EXAMPLES, PROGRAMS, ROOT, needs, passed
from trace_builder import GLOBAL, Kernel, Op, counters_of, one_warp, replay, strided, write_traces

LINE = 128
SMALL_GPU = (
    "gpgpu_n_clusters=2",
    "gpgpu_n_mem=1",
    "gpgpu_n_sub_partition_per_mchannel=1",
    "gpgpu_perfect_inst_const_cache=1",
)
HOOKS = ("warp", "block", "set", "bypass", "victim", "prefetch", "request")
FIXED, RANDOM, ILLEGAL, NEVER = 1, 2, 3, 4


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    @cache
    def build(name, *flags):
        source = PROGRAMS / "probe_policy.c" if name == "probe" else EXAMPLES / f"policies/{name}.c"
        library = tmp_path_factory.mktemp("policy") / f"{name}.so"
        strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
        subprocess.check_call(["cc", *strict, f"-I{BUILD}/include", *flags, "-o", library, source])
        return library

    return build


@pytest.fixture
def run(sim, build):
    """Settings with a dot are a plug-in's, and bring it in, as does its bare name."""

    def run(kernel, *sets, flags=()):
        names = {each.split(".")[0] for each in sets if "." in each or "=" not in each}
        policy = ":".join(str(build(name)) for name in sorted(names))
        sets = [*SMALL_GPU, f"policy={policy}", *(each for each in sets if "=" in each)]
        return replay(sim, write_traces(sim, kernel), "--gpu=V100", *flags, sets=sets)

    return run


@pytest.fixture
def count(run):
    return lambda *arguments: counters_of(passed(run(*arguments)))[0]


def load(line, **more):
    """It waits for the load before it."""
    return Op("R2 = LDG.E R2", strided(GLOBAL + line * LINE, 4), **more)


def walk(lines):
    return one_warp(*(load(line, pc=0) for line in lines))


def crowd():
    """Keeps every part busy."""
    chance = random.Random(1)

    def op():
        addresses = [GLOBAL + chance.randrange(4096) * LINE for _ in range(4)]
        text = chance.choice(["R4 = LDG.E R2", "R5 = LDG.E R4", "STG.E R2 R8", "R6 = FADD R6 R8"])
        return Op(text, addresses * ("G" in text), mask=0xF)

    code = [op().text for _ in range(12)]

    def warp():
        ops = [op() for _ in range(200)]
        return [next(each for each in ops if each.text == text) for text in code]

    return Kernel([[warp() for _ in range(8)] for _ in range(24)])


CROWD = crowd()
SMALL_CACHES = ("l1_size=16KB", "l1_ways=4", "l2_slice_size=32KB")


def built_in(counters):
    return {name: n for name, n in counters.items() if "." not in name and "prefetch" not in name}


def hits(counters, level):
    """In lines, each of which these tests read whole."""
    return sum(counters[f"l{level}_global_read_{kind}"] for kind in ("hit", "pending_hit")) / 4


def one_set(level, ways):
    if level == 1:
        return (f"l1_size={ways * LINE}", f"l1_ways={ways}")
    return ("l1_size=0", f"l2_slice_size={ways * LINE}", f"l2_ways={ways}")


def srrip_hits(lines, ways, distant=3):
    """As Jaleel et al. describe it, with hit priority."""
    held, predictions, total = [], [], 0
    for line in lines:
        if line in held:
            predictions[held.index(line)] = 0
            total += 1
        elif len(held) < ways:
            held.append(line)
            predictions.append(distant - 1)
        else:
            while distant not in predictions:
                predictions = [each + 1 for each in predictions]
            way = predictions.index(distant)
            held[way], predictions[way] = line, distant - 1
    return total


@pytest.mark.parametrize("level", [1, 2])
def test_srrip_keeps_what_is_reused_through_a_scan(count, level):
    lines = []
    for turn in range(10):
        lines += [0, 1, 2, 3] * 2 + list(range(100 + 6 * turn, 106 + 6 * turn))
    assert hits(count(walk(lines), *one_set(level, 8)), level) == 10 * 4
    assert hits(count(walk(lines), *one_set(level, 8), f"srrip.level={level}"), level) == 10 * 8 - 4
    lines = random.Random(level).choices(range(24), weights=range(1, 25), k=400)
    counted = count(walk(lines), *one_set(level, 8), f"srrip.level={level}", "srrip.bits=3")
    assert hits(counted, level) == srrip_hits(lines, 8, distant=7)


def test_the_stride_prefetcher_hides_latency(count):
    kernel = walk(range(0, 300, 3))
    plain, ahead = count(kernel), count(kernel, "stride.degree=4")
    # The third load confirms the stride, and the last four lines are never asked for.
    assert (hits(plain, 1), hits(ahead, 1)) == (0, 97)
    assert (ahead["stride.used"], ahead["stride.issued"]) == (97, 101)
    assert ahead["l1_prefetch_sectors"] == 4 * 101
    assert ahead["cycles"] < plain["cycles"] / 3
    scattered = walk(line * line for line in range(50))
    assert count(scattered, "stride")["stride.issued"] == 0


def test_ccws_throttles_warps_that_thrash_l1(count):
    def own_lines(warp):
        return Op("R2 = LDG.E R2", strided(GLOBAL + warp * 32 * LINE, LINE), pc=0)

    # L1 holds the lines of four warps.
    kernel = Kernel([[[own_lines(warp)] * 48 for warp in range(32)]])
    plain, throttled = count(kernel, *SMALL_CACHES), count(kernel, *SMALL_CACHES, "ccws")
    assert throttled["ccws.lost_hits"]
    assert throttled["ccws.held_slots"]
    assert hits(throttled, 1) > 2 * hits(plain, 1)
    assert throttled["cycles"] < plain["cycles"] / 1.5
    fits = Kernel([[[own_lines(warp)] * 48 for warp in range(2)]])
    assert built_in(count(fits, *SMALL_CACHES, "ccws")) == count(fits, *SMALL_CACHES)


@pytest.mark.parametrize(
    ("setting", "same"),
    [
        ("probe", "gpgpu_scheduler=gto"),
        ("probe.warp=1", "gpgpu_scheduler=lrr"),
        ("probe.request=1", "gpgpu_dram_scheduler=0"),
    ],
)
def test_a_copy_of_a_built_in_policy_gives_its_results(count, setting, same):
    plain = count(CROWD, *SMALL_CACHES, same)
    assert built_in(count(CROWD, *SMALL_CACHES, setting)) == plain
    assert (plain == count(CROWD, *SMALL_CACHES)) == (setting == "probe")


@pytest.mark.parametrize("level", [1, 2])
def test_a_hook_sees_who_is_behind_a_request(count, level):
    kernel = Kernel(
        [[["R9 = MOV R8"]], [["NOP"]], [["NOP", "NOP", "NOP", load(0)]]], name="seven77"
    )
    counted = count(kernel, f"probe.level={level}")
    assert counted["probe.signature"] == counted["probe.dram_signature"] == 7123
    assert (counted["probe.blocks"], counted["probe.loads"]) == (3, 1)
    store = one_warp(Op("STG.E R2 R4", strided(GLOBAL, 8)))
    assert count(store, f"probe.level={level}")["probe.stores"] == 2


@pytest.mark.parametrize("level", [1, 2])
def test_each_hook_of_a_cache_has_its_effect(count, level):
    cache = (*SMALL_CACHES, *["l1_size=0", "l2_ways=4"] * (level == 2), f"probe.level={level}")
    kernel = walk([*range(6)] * 3)
    assert hits(count(kernel, *cache), level) == 12
    assert hits(count(kernel, *cache, "probe.bypass=1"), level) == 0
    assert hits(count(kernel, *cache, "probe.prefetch=1"), level) == 17
    crowded = count(kernel, *cache, "probe.set=1")
    assert (hits(crowded, level), crowded["probe.evictions"]) == (0, 18 - 4)
    assert hits(count(kernel, *cache, "probe.set=1", "probe.victim=1"), level) == 2 * 3


def test_a_plug_in_places_blocks(count):
    kernel = Kernel([[["R2 = FADD R2 R3"] * 500]] * 4)
    plain, serial = count(kernel), count(kernel, "probe.block=1")
    assert serial["active_sm_cycles"] == serial["active_warp_cycles"]
    assert plain["active_sm_cycles"] < 0.6 * plain["active_warp_cycles"]


def test_a_scheduler_that_never_issues_cannot_hang_a_run(count):
    assert count(one_warp("R2 = FADD R2 R3"), f"probe.warp={NEVER}")["machine_ops"] == 2


@pytest.mark.threads
@pytest.mark.parametrize("gpu", ["GTX480", "A100"])
def test_random_choices_keep_results_right_and_the_same_on_any_threads(sim, cuda, build, gpu):
    policy = ":".join(str(build(name)) for name in ("probe", "stride", "srrip"))
    sets = [f"policy={policy}", *(f"probe.{hook}={RANDOM}" for hook in HOOKS)]
    sets += ["gpgpu_n_clusters=6", "l1_size=16KB", "l2_slice_size=16KB", "l2_ways=8"]
    program = cuda.build("histogram")
    one, three = (passed(sim.run(program, gpu=gpu, sets=sets, threads=n)) for n in (1, 3))
    assert counters_of(one) == counters_of(three)
    assert one.total("probe.evictions")
    assert one.total("l2_prefetch_sectors")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        (f"warp={ILLEGAL}", r"on SM 0 at cycle \d+: choose_warp gave warp \d+, and the ready"),
        (f"block={ILLEGAL}", "place_block gave SM 2, which has no room"),
        (f"block={NEVER}", "place_block held a block back from an empty GPU"),
        (f"set={ILLEGAL}", "choose_set gave 32, of 32 sets"),
        (f"bypass={ILLEGAL}", r"it asked warp_origin about warp \d+, which is not live"),
        (f"bypass={ILLEGAL} level=2", "it asked warp_origin, which this place does not offer"),
        (f"victim={ILLEGAL}", "choose_victim gave way 4 of 4"),
        (f"prefetch={ILLEGAL}", "prefetch gave 17 addresses"),
        (f"request={ILLEGAL}", "in partition 0 .* choose_request gave"),
    ],
)
def test_an_illegal_choice_ends_the_run(run, setting, message):
    result = run(CROWD, *SMALL_CACHES, *(f"probe.{each}" for each in setting.split()))
    assert result.returncode
    assert re.search(f"the plug-in probe made an illegal choice .*{message}", result.stderr)


@pytest.mark.parametrize("way", ["run", "swap"])
def test_a_program_cannot_hide_an_illegal_choice(sim, cuda, build, way):
    sets = [f"policy={build('probe')}", f"probe.warp={ILLEGAL}"]
    result = getattr(sim, way)(cuda.build("vector_add"), gpu="V100", sets=sets)
    assert result.returncode
    assert "illegal choice" in result.stderr


def test_a_plug_in_that_cannot_be_used_is_refused_before_the_run(sim, build):
    (sim.folder / "text.so").write_text("not a library\n" * 10)
    probe = build("probe")
    twins = ":".join(str(build("probe", f'-DNAME="{name}"')) for name in "ab")
    for sets, message in [
        ([f"policy={build('probe', '-DVERSION=99')}"], "is for version 99 of warpsim_policy.h"),
        ([f"policy={build('probe', '-Dwarpsim_policy=other')}"], "does not define the symbol"),
        ([f"policy={build('probe', '-DNAME=NULL')}"], "has the name ''"),
        ([f"policy={build('probe', '-DNAME=(char *)1')}"], "must each end with {0}"),
        ([f"policy={probe},{probe}"], "put : between plug-ins"),
        (["policy=absent.so"], "cannot read absent.so: No such file"),
        (["policy=text.so"], "cannot load the plug-in"),
        ([f"policy={probe}:{probe}"], "two plug-ins named probe"),
        ([f"policy={probe}:{twins}"], "over 16 counters"),
        ([f"policy={probe}", "probe.wrap=1"], "unknown option -probe.wrap; those of the plug-ins"),
        ([f"policy={probe}", "probe.warp=5"], "-probe.warp is 5; it must be 0 to 4"),
        ([f"policy={probe}", "probe.warp=nan"], "it must be 0 to 4"),
        ([f"policy={probe}", "probe.warp=1,5"], "-probe.warp needs a number"),
        (["probe.warp=1"], "-policy names no plug-in"),
    ]:
        result = sim.warpsim("run", *(f"--set={each}" for each in sets), "--", "touch", "ran")
        assert result.returncode
        assert message in result.stderr
    assert not (sim.folder / "ran").exists()


def test_a_path_in_a_file_is_taken_from_that_file(sim, build):
    folder = shutil.copytree(ROOT / "configs/V100", sim.folder / "my gpu")
    shutil.copy(build("srrip"), folder)
    with open(folder / "gpgpusim.config", "a") as config:
        config.write("-srrip.bits 3\r\n-policy srrip.so\r\n")
    shown = passed(sim.warpsim("config", "--config", folder / "gpgpusim.config")).stdout
    assert f'-policy "{folder}/srrip.so"' in shown
    assert "-srrip.bits 3 " in shown
    (sim.folder / "again.config").write_text(shown)
    assert "-srrip.bits 3 " in passed(sim.warpsim("config", "--config", "again.config")).stdout


@pytest.mark.plain_build
def test_options_and_counters_are_in_every_output(sim, build):
    library = shutil.copy(build("stride"), sim.folder)
    traces = write_traces(sim, walk(range(0, 300, 3)))
    sets = ["policy=stride.so", "stride.degree=2"]
    result = passed(replay(sim, traces, sets=sets))
    assert "stride.used: 97" in result.stderr
    assert "\nstride.used = 97\n" in result.log
    assert re.search(r"\n-stride.degree +2 # Lines to fetch", result.log)
    assert result.stats["config"]["stride.degree"] == 2
    assert result.stats["total"]["counters"]["stride.used"] == 97
    assert result.stats["definitions"]["stride.used"]["unit"] == "lines"

    def stat(*flags):
        return sim.warpsim("stat", *(f"--set={each}" for each in sets), *flags, traces)

    assert re.search(r"97 +stride.used", passed(stat()).stderr)
    assert re.search(r"stride.used,97,lines", passed(stat("--csv")).stderr)
    chosen = json.loads(passed(stat("--json", "-e", "stride.used")).stderr)
    assert chosen["total"]["counters"] == {"stride.used": 97}
    assert "the nearest is stride.used" in stat("-e", "stride.usd").stderr

    listed = passed(sim.warpsim("counters", "--set=policy=stride.so", "stride.*")).stdout
    assert "stride.used (lines; a counter" in listed

    # Stored results need no plug-in, and load none.
    (sim.folder / library).write_text("")
    for names in "stride.used", "all":
        merged = passed(sim.warpsim("merge", "--csv", "-e", names, "stats.json")).stdout
        assert re.search(r"stride.used,.*97", merged)
    passed(sim.warpsim("report", "stats.json", "-o", "report.html"))
    assert "stride.used" in (sim.folder / "report.html").read_text()


WORDY = r"""
#include <warpsim_policy.h>
static const struct warpsim_counter counters[] = {{"seen", "=hits, misses", "Caf\351"}, {0}};
const struct warpsim_policy warpsim_policy = {
    .version = WARPSIM_POLICY_VERSION, .name = "wordy", .counters = counters};
"""


@pytest.mark.plain_build
def test_the_texts_of_a_counter_stay_text(sim):
    (sim.folder / "wordy.c").write_text(WORDY)
    passed(sim.execute("cc", "-shared", "-fPIC", f"-I{BUILD}/include", "wordy.c", "-o", "wordy.so"))
    traces = write_traces(sim, walk([0]))
    flags = ["--set=policy=wordy.so", "--stats=stats.json", "--csv", "-e", "wordy.seen"]
    assert (
        """,wordy.seen,0,"'=hits, misses"\n""" in passed(sim.warpsim("stat", *flags, traces)).stderr
    )
    stats = json.loads((sim.folder / "stats.json").read_text())
    assert stats["definitions"]["wordy.seen"]["meaning"] == "Caf?"
    merged = passed(sim.warpsim("merge", "--csv", "-e", "wordy.seen", "stats.json")).stdout
    assert """,wordy.seen,"'=hits, misses",""" in merged


STATELESS = """
#include <warpsim_policy.h>
static void count(warpsim_context *context, const warpsim_origin *, uint64_t) {
    ++*static_cast<int *>(context->state);
}
const struct warpsim_policy warpsim_policy = {
    .version = WARPSIM_POLICY_VERSION, .name = "stateless", .block_started = count};
"""


@pytest.mark.plain_build
def test_a_crash_points_to_the_plug_in_which_may_be_in_cpp(sim):
    (sim.folder / "my.cpp").write_text(STATELESS)
    passed(sim.execute("c++", "-shared", "-fPIC", f"-I{BUILD}/include", "my.cpp", "-o", "my.so"))
    result = sim.warpsim("replay", "--set=policy=my.so", write_traces(sim, walk([0])))
    assert result.returncode
    assert "a plug-in's hook may be the cause" in result.stderr


READER = """
#include <papi.h>
#include <stdio.h>
#include <warpsim.h>
int cudaFree(void *address);
int main(void) {
    int events = PAPI_NULL;
    size_t count = 0;
    uint64_t value = 1;
    PAPI_library_init(PAPI_VER_CURRENT);
    cudaFree(NULL);
    while (warpsim_counter_name(count)) count++;
    if (warpsim_read("stride.used", &value) || PAPI_create_eventset(&events)) return 1;
    printf("%s %d", warpsim_counter_name(count - 1), (int)value);
    return PAPI_add_named_event(events, "sde:::warpsim::stride.used");
}
"""


@pytest.mark.plain_build
@needs("papi_avail")
def test_a_program_reads_the_counters_of_a_plug_in(sim, build):
    (sim.folder / "reader.c").write_text(READER)
    libraries = [f"-L{BUILD}/lib", "-l:libwarpsim.so.1", "-lcudart", "-lpapi"]
    passed(sim.execute("cc", f"-I{BUILD}/include", "reader.c", *libraries))
    assert passed(sim.run("./a.out", sets=[f"policy={build('stride')}"])).stdout == "stride.used 0"


@pytest.mark.plain_build
def test_the_scheduler_in_the_manual_works(sim):
    page = (ROOT / "docs/policies.md").read_text()
    (sim.folder / "eager.c").write_text(re.search("```c\n(.*?)```", page, re.DOTALL)[1])
    passed(sim.execute("cc", "-shared", "-fPIC", f"-I{BUILD}/include", "-oeager.so", "eager.c"))
    sets = [*SMALL_GPU, "policy=eager.so", "eager.least_ready=3"]
    assert passed(replay(sim, write_traces(sim, CROWD), sets=sets)).total("eager.choices")
