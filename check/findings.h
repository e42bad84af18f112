// How the checks report.
#pragma once
#include <jansson.h>

#include "check/buffers.h"
#include "check/kinds.h"

// A thread at an op, or with no site a call of the host's.
struct party {
    const char *action;
    struct site *site;
    uint64_t launch_number;
    struct dim3 block;
    struct dim3 thread;
    const struct call_site *call; // may be NULL
};

struct party party_calling(struct checker *checker);
struct party party_of(const struct checked_warp *warp, unsigned lane, struct site *site,
                      const char *action);
struct party party_in(const struct checked_block *block, uint32_t thread, struct site *site,
                      const char *action);
// "read", "write" and so on.
const char *action_of(enum role role);

uint64_t hash_mix(uint64_t hash, uint64_t more);
uint64_t hash_mix_text(uint64_t hash, const char *text);
// The same for all the ops of a kernel's line.
uint64_t line_hash_of(struct site *site);
json_t *json_site(const struct site *site);

// Counts a finding at these sites, which may be NULL. `detail` tells others apart that have the
// same. True if it is the first of them, which the caller must then send.
bool finding_is_new(struct checker *checker, enum finding_kind kind, struct site *first,
                    struct site *second, uint64_t detail);
// Likewise where a party may be a call. The second may be NULL.
bool finding_is_new_among(struct checker *checker, enum finding_kind kind,
                          const struct party *first, const struct party *second, uint64_t detail);
// Takes over `memory`. That and the parties may be NULL.
void finding_send(struct checker *checker, json_t *memory, const struct party *first,
                  const struct party *second, const char *format, ...)
    __attribute__((format(printf, 5, 6)));
// Sends the counts of repeats.
void findings_flush(struct checker *checker);

// What a run has done that cannot be checked.
enum gap { GAP_LAUNCH, GAP_TEXTURE, GAP_SITES, GAP_EPOCHS, GAP_IMPORTED, GAP_COUNT };
void findings_note_gap(struct checker *checker, enum gap gap);

// places.c. These say what memory an address is in or beside, or give NULL.
json_t *place_in_buffer(const struct buffer *buffer, const struct checked_launch *launch,
                        uint64_t address);
json_t *place_in_bounds(const struct bounds *bounds, uint64_t offset);
json_t *place_of_address(const struct checked_launch *launch, uint64_t address);
