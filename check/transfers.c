// Copies and fills: their bounds, what they write, and their races with launches and each other. A
// transfer leaves no stamps. Its buffer remembers it as a whole.
#include <inttypes.h>
#include <string.h>

#include "check/races.h"
#include "check/streams.h"

enum { REMEMBERED_COPIES = 64 };   // of each buffer
enum { USUAL_STRUCT_BYTES = 256 }; // at most

// One side of a transfer. Slices after the first are not compared for races.
struct copy {
    uint64_t task, start, width_bytes, pitch_bytes, height;
    bool writes;
    const struct call_site *call;
};

static struct party party_copying(const struct call_site *call, bool writes) {
    return (struct party){writes ? "write by a copy or a fill" : "read by a copy", .call = call};
}

static bool copy_touches(const struct copy *copy, uint64_t address, uint64_t bytes) {
    uint64_t last = address + bytes - 1;
    if (last < copy->start) return false;
    uint64_t row = copy->height > 1 && copy->pitch_bytes
                       ? min_u64((last - copy->start) / copy->pitch_bytes, copy->height - 1)
                       : 0;
    return address < copy->start + row * copy->pitch_bytes + copy->width_bytes;
}

static void report_race(struct checker *checker, const struct checked_launch *launch,
                        const struct buffer *buffer, uint64_t address, struct party first,
                        struct party second) {
    if (finding_is_new_among(checker, FINDING_RACE, &first, &second, 0))
        finding_send(checker, place_in_buffer(buffer, launch, address), &first, &second,
                     "a copy or a fill uses the same bytes as work in another stream, and no event "
                     "or wait orders them");
}

// A kernel may poll what a copy writes.
void transfers_check_access(const struct access *access) {
    struct checked_launch *launch = access->warp->block->launch;
    struct buffer *buffer = access->buffer;
    bool follows_all = true;
    for (const struct copy *copy = buffer->copies; copy < buffer->copies + buffer->copy_count;
         copy++) {
        if (task_is_known(launch->checker, launch->notes->tasks, copy->task)) continue;
        follows_all = false;
        if (access->role == ROLE_READ && !copy->writes) continue;
        if (access->site->scope && access->role != ROLE_UPDATE) continue;
        EACH_BIT (lane, access->lanes) {
            uint64_t address = access->origin + access->offsets[lane];
            if (copy_touches(copy, address, access->bytes))
                report_race(launch->checker, launch, buffer, address,
                            party_copying(copy->call, copy->writes),
                            party_of(access->warp, lane, access->site, action_of(access->role)));
        }
    }
    if (follows_all) buffer->settled_task = launch->task.number;
}

// What a transfer's checks share.
struct pass {
    struct checker *checker;
    const struct knowledge *tasks;
    const struct task *task, *floor;
    const struct call_site *call;
};

static void check_cell(const struct pass *pass, const struct buffer *buffer, uint64_t offset,
                       enum plane plane, uint64_t stamp, bool writes) {
    struct party party;
    if (stamp_epoch(stamp) >= pass->floor->first_epoch &&
        !task_is_known(pass->checker, pass->tasks, owner_of(pass->checker, stamp)->task) &&
        races_party(pass->checker, stamp, plane, &party) &&
        (!party.site->scope || party.site->role == ROLE_UPDATE))
        report_race(pass->checker, NULL, buffer, buffer->origin + offset, party,
                    party_copying(pass->call, writes));
}

static void check_against_launches(const struct pass *pass, const struct buffer *buffer,
                                   uint64_t address, uint64_t bytes, bool writes) {
    for (uint64_t offset = address - buffer->origin, end = offset + bytes, next; offset < end;
         offset = next) {
        const struct page *page = &buffer->shadow.pages[offset / SHADOW_PAGE_BYTES];
        next = min_u64(round_up(offset + 1, SHADOW_PAGE_BYTES), end);
        if (page->last_task < pass->floor->number) continue;
        unsigned cell_bytes = 4 >> page->finer;
        for (unsigned plane = 0; plane < (writes ? PLANE_COUNT : PLANE_READ); plane++)
            for (uint64_t at = offset; page->planes[plane] && at < next;
                 at = round_up(at + 1, cell_bytes))
                check_cell(pass, buffer, at, plane,
                           page->planes[plane][at % SHADOW_PAGE_BYTES / cell_bytes], writes);
    }
}

// Also drops those that are forgotten.
static void check_against_copies(const struct pass *pass, struct buffer *buffer, struct copy own) {
    uint32_t kept = 0;
    for (uint32_t i = buffer->copy_count >= REMEMBERED_COPIES; i < buffer->copy_count; i++) {
        struct copy other = buffer->copies[i];
        if (task_at(pass->checker, other.task)) buffer->copies[kept++] = other;
        if ((!own.writes && !other.writes) || task_is_known(pass->checker, pass->tasks, other.task))
            continue;
        for (uint64_t row = 0, at = own.start; row < own.height; row++, at += own.pitch_bytes)
            if (copy_touches(&other, at, own.width_bytes))
                report_race(pass->checker, NULL, buffer, max_u64(at, other.start),
                            party_copying(other.call, other.writes),
                            party_copying(own.call, own.writes));
    }
    buffer->copy_count = kept;
    *CHECK_APPEND(buffer->copies, buffer->copy_count, buffer->copy_capacity) = own;
    buffer->settled_task = 0;
}

void checker_note_bad_transfer(struct checker *checker, const void *start, size_t bytes) {
    if (!checker) return;
    uint64_t address = (uintptr_t)start;
    const struct buffer *buffer = buffer_near(checker, address);
    bool is_freed = buffer && buffer->is_freed && buffer_holds(buffer, address, 1);
    struct party party = party_calling(checker);
    if (finding_is_new_among(checker, is_freed ? FINDING_USE_AFTER_FREE : FINDING_OUT_OF_BOUNDS,
                             &party, NULL, 0))
        finding_send(checker, place_in_buffer(buffer, NULL, address), &party, NULL,
                     "a copy or a fill of %zu bytes %s", bytes,
                     is_freed ? "uses memory that has been freed" : "does not fit its allocation");
    findings_flush(checker);
}

static uint64_t row_at(struct box box, size_t row, size_t slice) {
    return (uintptr_t)box.start + row * box.row_pitch_bytes + slice * box.slice_pitch_bytes;
}

// Gives the side's buffer, or NULL if it has none that can be used.
static struct buffer *check_side(const struct pass *pass, const struct transfer *transfer,
                                 struct box box, bool writes) {
    uint64_t start = (uintptr_t)box.start;
    uint64_t bytes =
        row_at(box, transfer->height - 1, transfer->depth - 1) + transfer->width_bytes - start;
    struct buffer *buffer = start ? buffer_at(pass->checker, start, 1) : NULL;
    if (!buffer || buffer->kind == BUFFER_RUNTIME) return NULL;
    if (buffer->is_freed || !buffer_holds(buffer, start, bytes)) {
        checker_note_bad_transfer(pass->checker, box.start, bytes);
        return NULL;
    }
    check_against_copies(pass, buffer,
                         (struct copy){pass->task->number, start, transfer->width_bytes,
                                       box.row_pitch_bytes, transfer->height, writes, pass->call});
    for (size_t slice = 0; pass->floor != pass->task && slice < transfer->depth; slice++)
        for (size_t row = 0; row < transfer->height; row++)
            check_against_launches(pass, buffer, row_at(box, row, slice), transfer->width_bytes,
                                   writes);
    return buffer;
}

// The stretches of a transfer's source that were never written.
struct holes {
    uint64_t count, bytes, longest_bytes, first_address;
};

// Where the two sides overlap, the result is undefined.
static void copy_marks(struct buffer *to, uint64_t to_address, const struct buffer *from,
                       uint64_t from_address, uint64_t bytes, struct holes *holes) {
    for (uint64_t at = 0, run = bytes; at < bytes; at += run) {
        uint8_t mark = MARK_WRITTEN;
        if (from)
            run = shadow_run(&from->shadow, from_address - from->origin + at, bytes - at, &mark);
        if (to) shadow_mark(&to->shadow, to_address - to->origin + at, run, mark);
        if (mark == MARK_WRITTEN) continue;
        if (!holes->count++) holes->first_address = from_address + at;
        holes->bytes += run;
        holes->longest_bytes = max_u64(holes->longest_bytes, run);
    }
}

// Padding is short, and comes again with each struct.
static bool may_be_padding(struct holes holes, uint64_t copied_bytes) {
    return holes.bytes < copied_bytes && holes.longest_bytes < WIDEST_ACCESS_BYTES &&
           holes.count * USUAL_STRUCT_BYTES >= copied_bytes;
}

void transfer_check(struct checker *checker, struct work *work, const struct transfer *transfer) {
    struct pass pass = {checker, .call = call_site_now(checker)};
    pass.task = task_begin(checker, work, &pass.floor);
    pass.tasks = notes_of(work)->tasks;
    struct buffer *from = check_side(&pass, transfer, transfer->from, false),
                  *to = check_side(&pass, transfer, transfer->to, true);
    struct holes holes = {0};
    for (size_t slice = 0; slice < transfer->depth; slice++)
        for (size_t row = 0; row < transfer->height; row++)
            copy_marks(to, row_at(transfer->to, row, slice), from,
                       row_at(transfer->from, row, slice), transfer->width_bytes, &holes);
    uint64_t bytes = transfer->width_bytes * transfer->height * transfer->depth;
    struct party party = party_calling(checker);
    if (holes.count && transfer->engine == ENGINE_COPY_OUT && !may_be_padding(holes, bytes) &&
        finding_is_new_among(checker, FINDING_UNINITIALIZED, &party, NULL, 0))
        finding_send(checker, place_in_buffer(from, NULL, holes.first_address), &party, NULL,
                     "a copy to the host reads %" PRIu64 " bytes, of which %" PRIu64
                     " were never written",
                     bytes, holes.bytes);
    findings_flush(checker);
}
