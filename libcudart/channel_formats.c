// Reads the runtime API's two ways to name a format of texels.
#include "libcudart/api.h"
#include "libcudart/arrays.h"

// Of cudaChannelFormatKind. The normalised ones come in threes, with 1, 2 and 4 channels.
enum {
    CHANNELS_FLOAT = 2,
    CHANNELS_NV12 = 4,
    CHANNELS_FIRST_NORMALIZED,
    CHANNELS_FIRST_COMPRESSED = 17,
    CHANNELS_10_10_10_2 = 31,
    CHANNELS_LAST_VIDEO = 45,
};

// Of cudaResourceViewFormat, in threes likewise.
enum { VIEW_NONE, VIEW_FIRST_PLAIN, VIEW_FIRST_COMPRESSED = 0x19, VIEW_LAST = 0x22 };

struct channel_type {
    enum texel_kind kind;
    unsigned bytes;
};

static struct texel_format plain_format(const struct channel_type *types, unsigned number) {
    unsigned channels = 1U << number % 3;
    struct channel_type type = types[number / 3];
    return (struct texel_format){type.kind, PACKING_PLAIN, channels, channels * type.bytes, false};
}

// False unless 1, 2 or 4 channels have the same size, and that is one that their kind has.
static bool read_sizes(const struct cuda_channel_format *sizes, struct texel_format *format) {
    int bits = sizes->x, channels = sizes->z ? 4 : sizes->y ? 2 : 1;
    format->channels = channels;
    format->element_bytes = (unsigned)bits / 8 * channels;
    return (bits == 32 || bits == 16 || (bits == 8 && format->kind != TEXEL_FLOAT)) &&
           sizes->y == (channels > 1 ? bits : 0) && sizes->z == (channels > 2 ? bits : 0) &&
           sizes->w == sizes->z;
}

static bool read_channels(const struct cuda_channel_format *channels, struct texel_format *format) {
    static const enum texel_kind KINDS[] = {TEXEL_SINT, TEXEL_UINT, TEXEL_FLOAT};
    static const struct channel_type NORMALIZED[] = {
        {TEXEL_UNORM, 1}, {TEXEL_UNORM, 2}, {TEXEL_SNORM, 1}, {TEXEL_SNORM, 2}};
    unsigned kind = channels->f;
    if (kind == CHANNELS_10_10_10_2) {
        *format = (struct texel_format){TEXEL_UNORM, PACKING_10_10_10_2, 4, 4, false};
        return channels->x == 10 && channels->y == 10 && channels->z == 10 && channels->w == 2;
    }
    if (kind <= CHANNELS_FLOAT) {
        *format = (struct texel_format){.kind = KINDS[kind]};
        return read_sizes(channels, format);
    }
    if (kind < CHANNELS_FIRST_NORMALIZED || kind >= CHANNELS_FIRST_COMPRESSED) return false;
    struct texel_format named = *format =
        plain_format(NORMALIZED, kind - CHANNELS_FIRST_NORMALIZED);
    return read_sizes(channels, format) && format->channels == named.channels &&
           format->element_bytes == named.element_bytes;
}

enum cuda_status format_of_channels(struct runtime *runtime,
                                    const struct cuda_channel_format *channels,
                                    struct texel_format *format) {
    if (!channels) return cudaErrorInvalidValue;
    int kind = channels->f;
    if (kind == CHANNELS_NV12 || (kind > CHANNELS_10_10_10_2 && kind <= CHANNELS_LAST_VIDEO))
        return runtime_tellf(runtime, ERROR_UNSUPPORTED,
                             "NV12 and the other channel formats for video are not supported");
    if (kind >= CHANNELS_FIRST_COMPRESSED && kind < CHANNELS_10_10_10_2)
        return runtime_tellf(runtime, ERROR_UNSUPPORTED,
                             "block-compressed channel formats, unlike resource views of BC1 to "
                             "BC5, are not supported");
    return read_channels(channels, format) ? cudaSuccess : cudaErrorInvalidChannelDescriptor;
}

enum cuda_status format_of_view(struct runtime *runtime, unsigned number,
                                struct texel_format *format) {
    static const struct channel_type PLAIN[] = {{TEXEL_UINT, 1},  {TEXEL_SINT, 1}, {TEXEL_UINT, 2},
                                                {TEXEL_SINT, 2},  {TEXEL_UINT, 4}, {TEXEL_SINT, 4},
                                                {TEXEL_FLOAT, 2}, {TEXEL_FLOAT, 4}};
    static const struct texel_format COMPRESSED[] = {
        {TEXEL_UNORM, PACKING_BC1, 4, 8, false},  {TEXEL_UNORM, PACKING_BC2, 4, 16, false},
        {TEXEL_UNORM, PACKING_BC3, 4, 16, false}, {TEXEL_UNORM, PACKING_BC4, 1, 8, false},
        {TEXEL_SNORM, PACKING_BC4, 1, 8, false},  {TEXEL_UNORM, PACKING_BC5, 2, 16, false},
        {TEXEL_SNORM, PACKING_BC5, 2, 16, false}};
    if (number == VIEW_NONE) return cudaSuccess;
    if (number > VIEW_LAST) return cudaErrorInvalidValue;
    if (number >= VIEW_FIRST_COMPRESSED + COUNT_OF(COMPRESSED))
        return runtime_tellf(runtime, ERROR_UNSUPPORTED,
                             "the texture formats BC6H and BC7 are not supported");
    struct texel_format stored = *format;
    *format = number < VIEW_FIRST_COMPRESSED ? plain_format(PLAIN, number - VIEW_FIRST_PLAIN)
                                             : COMPRESSED[number - VIEW_FIRST_COMPRESSED];
    bool is_words = stored.kind == TEXEL_UINT && stored.element_bytes == 4 * stored.channels;
    bool fits = format->element_bytes == stored.element_bytes &&
                (is_words || !texel_is_compressed(*format));
    return fits ? cudaSuccess : cudaErrorInvalidValue;
}

// It returns a struct, so it cannot fail as the calls that take one do.
struct cuda_channel_format cudaCreateChannelDesc(int x, int y, int z, int w, int kind) {
    return (struct cuda_channel_format){x, y, z, w, kind};
}
