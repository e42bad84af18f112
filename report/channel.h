// How simulating processes reach the `warpsim run` that started them. It alone writes the reports,
// so that they stay whole however many processes there are, and however these end.
#pragma once
#include "report/message.h"

// The environment holds the name of an abstract Unix socket, and the config's text. The third is
// set where the reports need each launch's detail, each transfer and the series.
#define CHANNEL_VARIABLE "WARPSIM_RUN_CHANNEL"
#define CHANNEL_CONFIG_VARIABLE "WARPSIM_RUN_CONFIG"
#define CHANNEL_DETAIL_VARIABLE "WARPSIM_RUN_DETAIL"
// Under `warpsim trace`, the folder to record in.
#define CHANNEL_TRACE_VARIABLE "WARPSIM_RUN_TRACE"
// Set under `warpsim check`: to CHANNEL_CHECK_LEAKS, if those are wanted too.
#define CHANNEL_CHECK_VARIABLE "WARPSIM_RUN_CHECK"
#define CHANNEL_CHECK_LEAKS "leaks"

enum { CHANNEL_NAME_BYTES = 16 };

// A process's end. Connecting, listening and accepting give a descriptor, or -1.
int channel_connect(const char *name, struct error *error);
bool channel_send(int connection, struct message message, struct error *error);
// Unlike closing, this works even if a forked child still holds the descriptor.
void channel_hang_up(int connection);

// Tells `warpsim run`, if it started this process, on a connection of its own.
void channel_report_bypass(enum bypass bypass);

// The end of `warpsim run`. Neither descriptor blocks.
int channel_listen(char name[CHANNEL_NAME_BYTES], struct error *error);
// -1 with `error` clear when nobody is waiting.
int channel_accept(int listener, struct error *error);

// What has come so far of a connection's next message. Starts as {0}.
struct channel_inbox {
    char *bytes;
    size_t byte_count, capacity;
    struct arena arena;
};

void channel_inbox_clear(struct channel_inbox *inbox);

enum channel_event { CHANNEL_EMPTY, CHANNEL_MESSAGE, CHANNEL_CLOSED, CHANNEL_BROKEN };

// The message lasts until the next call with this inbox. `error` is set with CHANNEL_BROKEN.
enum channel_event channel_receive(int connection, struct channel_inbox *inbox,
                                   struct message *message, struct error *error);
