"""Small traces, whose results are worked out on paper. Each kernel of a test is one case."""

import pytest
from harness import passed
from trace_builder import (
    GLOBAL,
    HIGH_WINDOW,
    LOW_WINDOW,
    Kernel,
    Op,
    counters_of,
    one_warp,
    replay,
    strided,
    write_traces,
)

# With these, a kernel's cycles are those of its ops and a constant.
NO_FETCH = ("gpgpu_perfect_inst_const_cache=1", "cold_launch_latency=0")
FEW_SMS = ("gpgpu_n_clusters=4", "gpgpu_n_mem=4")


@pytest.fixture
def run(sim):
    def run(*entries, sets=(), flags=()):
        traces = write_traces(sim, *entries)
        return passed(replay(sim, traces, "--gpu=V100", *flags, sets=[*FEW_SMS, *NO_FETCH, *sets]))

    return run


@pytest.fixture
def check(run):
    """Takes pairs of a kernel and some of its counters."""

    def check(*cases, sets=()):
        counted = counters_of(run(*(kernel for kernel, _ in cases), sets=sets))
        pairs = zip(counted, cases, strict=True)
        got = [{name: counters[name] for name in wanted} for counters, (_, wanted) in pairs]
        assert got == [wanted for _, wanted in cases]

    return check


@pytest.fixture
def cycles_per_round(run):
    """Takes the ops of one round of each chain."""

    def cycles_per_round(*chains, sets=()):
        kernels = [one_warp(*chain * rounds) for chain in chains for rounds in (4, 12)]
        cycles = [counters["cycles"] for counters in counters_of(run(*kernels, sets=sets))]
        return [(long - short) / 8 for short, long in zip(cycles[::2], cycles[1::2], strict=True)]

    return cycles_per_round


def test_each_version_and_address_mode_means_the_same(check):
    warp = [
        Op("R4 = LDG.E R2", strided(GLOBAL, 4)),  # 4 sectors
        Op("R5 = LDG.E R2", strided(GLOBAL, 64, 8), mask=0xFF00),  # 8
        Op("R6 = LDG.E R2", [GLOBAL + 4096, GLOBAL, GLOBAL + 2**33], mask=0x80000101),  # 3
        Op("R7 = FADD R4 R5", mask=0),
        Op("STG.E R2 R4", strided(GLOBAL + 124, -4)),  # 4
    ]
    wanted = {
        "blocks": 2,
        "ptx_warp_insts": 4 * 6,
        "ptx_thread_insts": 4 * (32 + 8 + 3 + 0 + 32 + 32),
        "load_thread_insts": 4 * (32 + 8 + 3),
        "store_thread_insts": 4 * 32,
        "global_sectors": 4 * (4 + 8 + 3 + 4),
    }
    forms = [
        {"version": "", "mode": 0},
        {"version": "1.2", "mode": 0, "sm_ids": True},
        {"version": "3", "mode": 2, "architecture": 61},
        {"version": "3", "sm_ids": True, "xz": True},
        {"version": "4", "line_numbers": True},
        {"version": "4", "immediates": True, "mode": 2},
        {"version": "5", "mode": 0},
        {"version": "5", "line_numbers": True, "sm_ids": True},
    ]
    blocks = [[warp, warp], [warp, warp]]
    check(*((Kernel(blocks, raw=raw, **form), wanted) for form in forms for raw in (False, True)))


def test_the_second_of_a_pair_of_copies_is_kept(check):
    to_shared = Op("LDGSTS.E.128 R9 R10", strided(0, 0), pc=0)
    from_global = Op("LDGSTS.E.128 R9 R10", strided(GLOBAL, 16), pc=0)
    pairs = [to_shared, from_global] * 2
    wanted = {"ptx_warp_insts": 3, "global_sectors": 32, "shared_conflict_cycles": 0}
    check(
        (one_warp(*pairs, raw=True), wanted),
        (one_warp(*pairs, raw=True, line_numbers=True), wanted),
        (one_warp(*pairs, raw=True, version="4", immediates=True), wanted),
        # These never had pairs.
        (one_warp(from_global, from_global, raw=True, version="4"), wanted),
        (one_warp(from_global, from_global), wanted),
    )


def test_depbar_waits_for_all_but_the_newest_groups(run):
    def kernel(offset, newest):
        copy = Op("LDGSTS.E R9 R10", strided(GLOBAL + offset, 4))
        return one_warp(copy, "LDGDEPBAR", Op("DEPBAR.LE", immediate=newest), "NOP")

    waits, goes_on = counters_of(run(kernel(0, 0), kernel(4096, 1)))
    assert waits["stall_async_copy"] > 182  # the way to L2 and back
    assert goes_on["stall_async_copy"] == 0


def test_a_generic_address_is_tested_against_each_window(check):
    def case(windows, addresses, shared, local, sectors):
        wanted = {
            "shared_thread_insts": shared,
            "local_accesses": local,
            "global_sectors": sectors,
        }
        return one_warp(Op("R4 = LD.E R2", addresses), windows=windows), wanted

    for_each_order = (
        [
            case(windows, strided(windows[0], 4), 32, 0, 0),
            case(windows, strided(windows[1] + 0xFFFBD0, 0), 0, 1, 0),
            case(windows, strided(LOW_WINDOW + 2**24, 4), 0, 0, 4),
            case(windows, strided(windows[0], 4, 16) + strided(GLOBAL, 4, 16), 16, 0, 2),
        ]
        for windows in [(LOW_WINDOW, HIGH_WINDOW), (HIGH_WINDOW, LOW_WINDOW)]
    )
    check(*(case for cases in for_each_order for case in cases))


def test_accesses_have_their_true_widths_and_spaces(check):
    def case(text, addresses, **wanted):
        return one_warp(Op(text, addresses)), wanted

    check(
        case("R4 = LDG.E.S8 R2", strided(GLOBAL, 4), global_sectors=4, global_needed_sectors=1),
        case("RED.E.ADD.F64.RN R2 R4", strided(GLOBAL, 8), global_needed_sectors=8),
        case("ATOMG.E.ADD R5 R2 R4", strided(GLOBAL, 4), l2_atomic_sectors=4),
        case("R5 = ATOMS.ADD R2 R4", strided(0, 4), shared_atomics=1, global_sectors=0),
        case("R4 = LDS R2", strided(0, 128), shared_conflict_cycles=31),
        # Each matrix is 8 rows of 16 bytes. With one, only the first 8 lanes count.
        case("R4 = LDSM.16.M88.4 R2", strided(0, 16), shared_conflict_cycles=0),
        case("R4 = LDSM.16.M88.4 R2", strided(0, 128), shared_conflict_cycles=4 * 7),
        case("R4 = LDSM.16.M88 R2", strided(0, 128), shared_conflict_cycles=7),
        # Lanes' local memory is interleaved by words, so one offset is 128 bytes for each word.
        case("STL R1 R4", strided(0xFFFBD0, 0), l1_sectors=4, global_sectors=0),
        case("R4 = LDL.128 R1", strided(0xFFFBD0, 0), l1_sectors=16, global_sectors=0),
        case("R4 = TEX.SCR.LL R2", [], memory_ops=1, l1_sectors=0),
    )


def test_warps_do_not_share_local_memory(check):
    load = [Op("R4 = LDL R1", strided(0xFFFBD0, 0))]
    check((Kernel([[load, load]]), {"l1_local_read_miss": 8, "l1_local_read_pending_hit": 0}))


def test_a_chain_takes_the_latencies_of_its_ops(cycles_per_round):
    # The V100's config has these latencies, and an interval of 2 for FP32.
    chains = [
        (["R4 = FFMA R4 R1 R2"], 4),
        (["R255 = FADD R255 R255"], 2),
        (["R4 = DADD R6 R255", "R7 = FADD R5 R255"], 8 + 4),
        (["R4 = F2F.F64.F32 R8", "R8 = FADD R5 R255"], 18 + 4),
        (["R4 = IMAD.WIDE R8 R1 R255", "R8 = FADD R5 R255"], 5 + 4),
        (["R4 = TEX.LL R4"], 39),
    ]
    assert cycles_per_round(*(ops for ops, _ in chains)) == [cycles for _, cycles in chains]


def test_a_shuffles_first_source_is_its_result(cycles_per_round):
    [cycles] = cycles_per_round(["SHFL.BFLY R5 R4", "R4 = FADD R5 R255"])
    assert cycles == 23 + 4


def test_a_branch_waits_for_the_latest_comparison(cycles_per_round):
    def chain(comparison):
        return [f"{comparison}.GT.AND R2 R4", Op("BRA", mask=0)]

    sets = ["guard_latency=50", "fp64_minmax_latency=70"]
    integer, double = cycles_per_round(chain("ISETP"), chain("DSETP"), sets=sets)
    assert (integer, double) == (50 + 5, 70 + 5)


def test_trace_config_sets_the_costs(cycles_per_round):
    costs = {"int": 7, "sp": 9, "dp": 31, "sfu": 41, "spec_op_2": 200, "spec_op_3": 53}
    opcodes = ["IADD3", "FMUL", "DMUL", "MUFU.RCP", "TEX", "HMMA.1688.F32"]
    sets = [f"trace_opcode_latency_initiation_{name}={cycles},2" for name, cycles in costs.items()]
    chains = ([f"R4 = {opcode} R4"] for opcode in opcodes)
    assert cycles_per_round(*chains, sets=sets) == list(costs.values())


def test_unknown_opcodes_are_counted_and_can_be_given_a_unit(run):
    kernel = one_warp("R4 = NEW.X R4", "NEW.Y", "ODD", Op("R4 = GET R2", strided(GLOBAL, 4)))
    done = run(kernel, kernel)
    assert done.stats["unknown_opcodes"] == {"GET": 2, "NEW": 4, "ODD": 2}
    assert "GET (2), NEW (4), ODD (2)" in done.stderr
    assert "GET (2), NEW (4), ODD (2)" in done.log
    assert done.total("integer_ops") == 8

    done = run(kernel, sets=["trace_opcode_units=NEW=fp64,GET=load"])
    assert done.stats["unknown_opcodes"] == {"ODD": 1}
    assert (done.total("fp64_ops"), done.total("global_sectors")) == (2, 4)


def test_a_callee_may_reuse_the_kernels_pcs(run):
    callee = [Op("R4 = DADD R4 R4", pc=0), "R4 = DADD R4 R6", "RET.ABS R20"]
    ops = ["R8 = FADD R8 R8", "CALL.ABS", *callee, Op("CALL.ABS", pc=0x20), *callee]
    done = run(one_warp(*ops, Op("R8 = FMUL R8 R8", pc=0x30)))
    assert (done.total("fp32_ops"), done.total("fp64_ops")) == (2, 4)
    assert done.total("taken_branches") == 4
    assert {row["ptx"]: row["ops"] for row in done.stats["kernels"][0]["instructions"]} == {
        "0000: FADD R8, R8, R8": 1,
        "0010: CALL.ABS": 1,
        "0020: CALL.ABS": 1,
        "0030: FMUL R8, R8, R8": 1,
        "0040: EXIT": 1,
        "0000: DADD R4, R4, R4": 2,
        "0010: DADD R4, R4, R6": 2,
        "0020: RET.ABS R20": 2,
    }


def test_barriers_wait_only_for_live_warps(run):
    def work(pc):
        """For 1,000 cycles."""
        return [Op("R4 = FADD R4 R4", pc=pc)] + ["R4 = FADD R4 R4"] * 249

    def barrier(kind, mask=0xFFFFFFFF):
        return Op(f"BAR.{kind}", mask=mask, pc=0)

    first, second = work(0x100), work(0x2000)
    cases = [
        ([*first, barrier("SYNC")], [barrier("SYNC"), *second], 2),
        (first, [barrier("SYNC"), *second], 2),  # the exit lets the other go
        (first, [barrier("SYNC", mask=0), *second], 1),
        ([*first, barrier("SYNC")], [barrier("ARV"), *second], 1),
        ([barrier("ARV"), *first], [barrier("SYNC"), *second], 1),
        ([*first, barrier("ARV")], [barrier("SYNC"), *second], 2),
        ([], [barrier("SYNC"), barrier("SYNC"), *second], 1),
    ]
    done = run(*(Kernel([[one, other]]) for one, other, _ in cases))
    busy = [each["cycles"] - each["launch_latency_cycles"] for each in counters_of(done)]
    assert [cycles // 1000 for cycles in busy] == [thousands for *_, thousands in cases]


def test_empty_warps_and_left_out_blocks_count_no_instructions(check):
    blocks = [None, [[], ["NOP"], []], None, [["NOP"], [], []]]
    wanted = {"blocks": 4, "ptx_warp_insts": 4, "ptx_thread_insts": 128}
    check((Kernel(blocks), wanted), (Kernel(blocks, raw=True), wanted))


def test_a_partial_branch_or_exit_diverges(check):
    def case(op, count):
        return one_warp("NOP", op, "NOP"), {"divergent_branches": count}

    check(
        case(Op("BRA", mask=0xFFFF), 1),
        case(Op("EXIT", mask=0xFFFF), 1),
        case(Op("BRA", mask=0), 0),
        case(Op("BRA"), 0),
    )


@pytest.mark.parametrize(("warms", "hits"), [(1, [4, 0]), (0, [0, 0])])
def test_a_copy_warms_l2(run, warms, hits):
    loads = [one_warp(Op("R4 = LDG.E R2", strided(GLOBAL + at, 4))) for at in (0, 2**32)]
    done = run(f"MemcpyHtoD,{GLOBAL:#018x},128", *loads, sets=[f"gpgpu_perf_sim_memcpy={warms}"])
    assert [counters["l2_global_read_hit"] for counters in counters_of(done)] == hits


@pytest.mark.threads
@pytest.mark.parametrize(
    ("streams", "allowed", "overlaps"),
    [((5, 2**63 + 6), 1, True), ((5, 6), 0, False), ((5, 5), 1, False), ((0, 6), 1, False)],
)
def test_only_different_streams_overlap(run, streams, allowed, overlaps):
    kernels = [one_warp(*["R4 = MUFU.RCP R4"] * 400, stream=stream) for stream in streams]
    done = run(*kernels, sets=[f"gpgpu_concurrent_kernel_sm={allowed}"], flags=["--threads=2"])
    first, second = done.launches
    assert (second["start_ns"] < first["end_ns"]) == overlaps
