#include "report/output.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

bool write_all(int descriptor, const char *text, size_t bytes) {
    while (bytes) {
        ssize_t written = write(descriptor, text, bytes);
        if (written >= 0) {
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
