#include "report/output.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_uint_fast64_t written_bytes;

uint64_t output_written_bytes(void) { return written_bytes; }

bool write_all(int descriptor, const char *text, size_t bytes) {
    while (bytes) {
        ssize_t written = write(descriptor, text, bytes);
        if (written >= 0) {
            written_bytes += written;
            text += written;
            bytes -= (size_t)written;
        } else if (errno == EAGAIN) { // the program may have made its stdout non-blocking
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}
