// A message goes in one packet or more, each of which begins with a byte that says whether another
// follows. Sockets with abstract names leave nothing to clean up, and are found from any folder
// after any descriptors were closed.
#include "report/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { PACKET_BYTES = 1 << 16 }; // well within a socket's buffer

static int give_up(int descriptor, const char *what, struct error *error) {
    error_set(error, ERROR_IO, "%s: %s", what, strerror(errno));
    if (descriptor >= 0) close(descriptor);
    return -1;
}

int channel_connect(const char *name, struct error *error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t name_bytes = strnlen(name, CHANNEL_NAME_BYTES);
    memcpy(address.sun_path + 1, name, name_bytes);
    socklen_t address_bytes = offsetof(struct sockaddr_un, sun_path) + 1 + name_bytes;
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection >= 0 &&
        TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, address_bytes)) == 0)
        return connection;
    give_up(connection, "cannot reach the `warpsim run` that started this process", error);
    error_append(error, "; a script must `wait` for the programs that it starts");
    return -1;
}

static bool send_packets(int connection, const char *bytes, size_t left) {
    for (bool goes_on = true; goes_on; bytes += PACKET_BYTES, left -= PACKET_BYTES) {
        goes_on = left > PACKET_BYTES;
        struct iovec parts[] = {{&goes_on, 1}, {(void *)bytes, min_u64(left, PACKET_BYTES)}};
        struct msghdr packet = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
        if (TEMP_FAILURE_RETRY(sendmsg(connection, &packet, MSG_NOSIGNAL)) < 0) return false;
    }
    return true;
}

bool channel_send(int connection, struct message message, struct error *error) {
    char *bytes = NULL;
    size_t byte_count;
    FILE *out = open_memstream(&bytes, &byte_count);
    if (!out) return error_out_of_memory(error);
    message_write(message, out);
    bool is_whole = !ferror(out);
    is_whole &= fclose(out) == 0;
    bool sent = is_whole
                    ? send_packets(connection, bytes, byte_count) ||
                          error_set(error, ERROR_IO, "cannot hand a record to `warpsim run`: %s",
                                    strerror(errno))
                    : error_out_of_memory(error);
    free(bytes);
    return sent;
}

void channel_report_bypass(enum bypass bypass) {
    const char *name = getenv(CHANNEL_VARIABLE);
    struct error error = {0};
    int connection = name ? channel_connect(name, &error) : -1;
    if (connection >= 0) {
        channel_send(connection, (struct message){MESSAGE_BYPASS, .bypass = &bypass}, &error);
        close(connection);
    }
    error_clear(&error); // the user has been told of the bypass, which matters more
}

void channel_hang_up(int connection) { shutdown(connection, SHUT_RDWR); }

int channel_listen(char name[CHANNEL_NAME_BYTES], struct error *error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t address_bytes = sizeof address;
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    // Given only the family, the kernel picks a free name of five characters.
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(sa_family_t)) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &address_bytes) != 0 ||
        listen(listener, SOMAXCONN) != 0)
        return give_up(listener, "cannot open a socket for the program's records", error);
    snprintf(name, CHANNEL_NAME_BYTES, "%.*s", CHANNEL_NAME_BYTES - 1, address.sun_path + 1);
    return listener;
}

// An abstract socket has no permissions of its own.
static bool is_trusted(int connection) {
    struct ucred peer;
    socklen_t bytes = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}

int channel_accept(int listener, struct error *error) {
    for (;;) {
        int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (connection < 0)
            return errno == EAGAIN ? -1 : give_up(-1, "cannot follow another process", error);
        if (is_trusted(connection)) return connection;
        close(connection);
    }
}

void channel_inbox_clear(struct channel_inbox *inbox) {
    free(inbox->bytes);
    arena_free(&inbox->arena);
    *inbox = (struct channel_inbox){0};
}

// Gives what recvmsg does.
static ssize_t receive_packet(int connection, struct channel_inbox *inbox, uint8_t *goes_on) {
    if (inbox->capacity - inbox->byte_count < PACKET_BYTES) {
        size_t capacity = 2 * inbox->byte_count + PACKET_BYTES;
        char *bytes = realloc(inbox->bytes, capacity);
        if (!bytes) return -1;
        inbox->bytes = bytes;
        inbox->capacity = capacity;
    }
    struct iovec parts[] = {{goes_on, 1}, {inbox->bytes + inbox->byte_count, PACKET_BYTES}};
    return recvmsg(connection, &(struct msghdr){.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)},
                   0);
}

enum channel_event channel_receive(int connection, struct channel_inbox *inbox,
                                   struct message *message, struct error *error) {
    for (uint8_t goes_on = 1; goes_on == 1;) {
        ssize_t bytes = receive_packet(connection, inbox, &goes_on);
        if (bytes == 0) return CHANNEL_CLOSED;
        if (bytes < 0 && errno == EAGAIN) return CHANNEL_EMPTY;
        if (bytes < 0) {
            give_up(-1, "cannot read the program's records", error);
            return CHANNEL_BROKEN;
        }
        inbox->byte_count += bytes - 1;
    }
    size_t byte_count = inbox->byte_count;
    inbox->byte_count = 0;
    arena_free(&inbox->arena);
    return message_read(message, inbox->bytes, byte_count, &inbox->arena, error) ? CHANNEL_MESSAGE
                                                                                 : CHANNEL_BROKEN;
}
