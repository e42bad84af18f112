// The layout of nvcc's fat binaries, as CUDA 12.0 to 13.2 write them.
#include "libcudart/fatbin.h"

#include <inttypes.h>
#include <limits.h>
#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "base/grow.h"

#define CONTAINER_MAGIC "\x50\xed\x55\xba"

enum {
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_SUFFIX_A = 0x100000,
    FLAG_SUFFIX_F = 0x200000,
    LZ4_MAX_RATIO = 255,
    MAX_LISTED_ENTRIES = 32,
};

struct container_header {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t entries_bytes;
};

// The part that every entry has. `header_bytes` may be more.
struct entry_header {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t padded_payload_bytes;
    uint32_t packed_bytes, options_offset;
    uint16_t isa_minor, isa_major;
    uint32_t architecture;
    uint32_t name_offset, name_bytes;
    uint64_t flags, unknown, unpacked_bytes;
};

static bool damaged(struct error *error, const char *what) {
    return error_set(error, ERROR_BAD_IMAGE, "%s", what);
}

static bool decode_entry(const struct entry_header *header, const char *payload,
                         struct fatbin_entry *entry, struct error *error) {
    *entry = (struct fatbin_entry){.kind = header->kind,
                                   .architecture = header->architecture,
                                   .payload = payload,
                                   .payload_bytes = header->padded_payload_bytes,
                                   .unpacked_bytes = header->padded_payload_bytes};
    if ((uint64_t)header->name_offset + header->name_bytes <= header->header_bytes) {
        entry->source = payload - header->header_bytes + header->name_offset;
        entry->source_bytes = header->name_bytes;
    }
    if (header->flags & FLAG_SUFFIX_A) entry->suffix = 'a';
    if (header->flags & FLAG_SUFFIX_F) entry->suffix = 'f';
    if (!(header->flags & (FLAG_LZ4 | FLAG_ZSTD))) return true;
    if (header->packed_bytes > header->padded_payload_bytes)
        return damaged(error, "an entry's compressed size is larger than the entry");
    entry->packing = header->flags & FLAG_ZSTD ? FATBIN_ZSTD : FATBIN_LZ4;
    entry->payload_bytes = header->packed_bytes;
    entry->unpacked_bytes = header->unpacked_bytes;
    return true;
}

static bool read_entries(struct fatbin *fatbin, const char *next, size_t left_bytes,
                         struct error *error) {
    while (left_bytes) {
        struct entry_header header;
        if (left_bytes < sizeof header) return damaged(error, "an entry's header is cut short");
        memcpy(&header, next, sizeof header);
        if (header.header_bytes < sizeof header || header.header_bytes > left_bytes ||
            header.padded_payload_bytes > left_bytes - header.header_bytes)
            return damaged(error, "an entry's size does not fit its container");
        if (!GROW(&fatbin->entries, fatbin->count)) return error_out_of_memory(error);
        if (!decode_entry(&header, next + header.header_bytes, &fatbin->entries[fatbin->count],
                          error))
            return false;
        fatbin->count++;
        next += header.header_bytes + header.padded_payload_bytes;
        left_bytes -= header.header_bytes + header.padded_payload_bytes;
    }
    return true;
}

bool fatbin_starts(const char *data) { return strncmp(data, CONTAINER_MAGIC, 4) == 0; }

size_t fatbin_bytes(const void *container) {
    struct container_header header;
    memcpy(&header, container, sizeof header);
    return header.header_bytes + header.entries_bytes;
}

bool fatbin_read(struct fatbin *fatbin, const void *container, size_t readable_bytes,
                 struct error *error) {
    struct container_header header;
    if (readable_bytes < sizeof header) return damaged(error, "its header is cut short");
    memcpy(&header, container, sizeof header);
    if (!fatbin_starts(container)) return damaged(error, "its magic number is wrong");
    if (header.version != 1) return damaged(error, "its version is unknown");
    if (header.header_bytes < sizeof header || header.header_bytes > readable_bytes ||
        header.entries_bytes > readable_bytes - header.header_bytes)
        return damaged(error, "its size does not fit the file");
    return read_entries(fatbin, (const char *)container + header.header_bytes, header.entries_bytes,
                        error);
}

void fatbin_clear(struct fatbin *fatbin) {
    free(fatbin->entries);
    *fatbin = (struct fatbin){0};
}

static bool runs_on(const struct fatbin_entry *entry, uint32_t architecture) {
    if (entry->suffix == 'a') return entry->architecture == architecture;
    if (entry->suffix == 'f' && entry->architecture / 10 != architecture / 10) return false;
    return entry->architecture <= architecture;
}

// Entries that run come first, the newest and most specific on top; the rest in the other order.
static int64_t rank(const struct fatbin_entry *entry, uint32_t architecture) {
    int64_t demands =
        3 * (int64_t)entry->architecture + (entry->suffix != 0) + (entry->suffix == 'a');
    return runs_on(entry, architecture) ? demands : -1 - demands;
}

const struct fatbin_entry *fatbin_choose(const struct fatbin *fatbin, enum fatbin_kind kind,
                                         uint32_t architecture) {
    const struct fatbin_entry *best = NULL;
    for (size_t i = 0; i < fatbin->count; i++) {
        const struct fatbin_entry *entry = &fatbin->entries[i];
        if (entry->kind == kind && (!best || rank(entry, architecture) > rank(best, architecture)))
            best = entry;
    }
    return best;
}

// Keeps a damaged size from becoming a huge allocation.
static bool size_is_credible(const struct fatbin_entry *entry) {
    if (entry->payload_bytes > INT_MAX) return false;
    if (entry->packing != FATBIN_ZSTD)
        return entry->unpacked_bytes <= entry->payload_bytes * LZ4_MAX_RATIO;
    unsigned long long bytes = ZSTD_getFrameContentSize(entry->payload, entry->payload_bytes);
    return bytes == entry->unpacked_bytes || bytes == ZSTD_CONTENTSIZE_UNKNOWN;
}

static bool unpack_into(char *out, const struct fatbin_entry *entry) {
    size_t bytes = entry->unpacked_bytes;
    switch (entry->packing) {
    case FATBIN_LZ4:
        return LZ4_decompress_safe(entry->payload, out, (int)entry->payload_bytes, (int)bytes) ==
               (int)bytes;
    case FATBIN_ZSTD:
        return ZSTD_decompress(out, bytes, entry->payload, entry->payload_bytes) == bytes;
    default: memcpy(out, entry->payload, bytes); return true;
    }
}

static bool admit(const struct fatbin_entry *entry, uint64_t *total_bytes, struct error *error) {
    if (!size_is_credible(entry))
        return damaged(error, "an entry's uncompressed size does not match its data");
    if (entry->unpacked_bytes > FATBIN_MAX_UNPACKED_BYTES - *total_bytes)
        return error_set(error, ERROR_UNSUPPORTED,
                         "has device code that decompresses to over the limit of %" PRIu64
                         " MiB; split it among several libraries",
                         FATBIN_MAX_UNPACKED_BYTES >> 20);
    *total_bytes += entry->unpacked_bytes;
    return true;
}

char *fatbin_unpack(const struct fatbin_entry *entry, uint64_t *total_bytes, struct error *error) {
    if (!admit(entry, total_bytes, error)) return NULL;
    char *out = malloc(entry->unpacked_bytes + 1);
    if (!out) {
        error_out_of_memory(error);
        return NULL;
    }
    out[entry->unpacked_bytes] = '\0';
    if (unpack_into(out, entry)) return out;
    free(out);
    error_set(error, ERROR_BAD_IMAGE, "an entry's %s data does not decompress",
              entry->packing == FATBIN_LZ4 ? "LZ4" : "zstd");
    return NULL;
}

static const char *kind_name(unsigned kind) {
    switch (kind) {
    case FATBIN_PTX: return "PTX";
    case FATBIN_CUBIN: return "machine code";
    case FATBIN_LTO_IR: return "LTO IR";
    default: return "code of an unknown kind";
    }
}

void fatbin_describe(const struct fatbin *fatbin, struct error *error) {
    if (!fatbin->count) error_append(error, "no device code");
    for (size_t i = 0; i < min_u64(fatbin->count, MAX_LISTED_ENTRIES); i++) {
        const struct fatbin_entry *entry = &fatbin->entries[i];
        error_append(error, "%s%s for sm_%u%.1s", i ? ", " : "", kind_name(entry->kind),
                     entry->architecture, &entry->suffix);
    }
    if (fatbin->count > MAX_LISTED_ENTRIES)
        error_append(error, " and %zu more", fatbin->count - MAX_LISTED_ENTRIES);
}
