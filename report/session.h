// One process's run: the settings that its environment asks for, and the reports that it writes.
#pragma once
#include "base/config/config.h"
#include "base/records.h"
#include "base/unknown_opcodes.h"

struct session;

// Reads what `warpsim run` put in the environment, or else ./gpgpusim.config, or else takes the
// default GPU. Opens the reports and writes their headers.
struct session *session_open(struct error *error);

// For accel-sim.out, whose log goes to stdout. `config` and `origin` must outlast it.
struct session *session_open_for_traces(struct config *config, const char *origin,
                                        struct error *error);

// Tells the user, and clears the error. The log is then left without its last line, by which
// scripts know a whole run.
void session_fail(struct session *session, struct error *error);

// Ends the reports, once, after the program's own last output, and frees the session with its GPU's
// config. If a report could not be written, stderr has said why, and an exit status of 0 becomes 1.
void session_close(struct session *session);

const struct gpu_config *session_gpu(const struct session *session);
unsigned session_threads(const struct session *session); // 0 when the user did not say
struct run_listener session_listener(struct session *session);
void session_add_region(struct session *session, const struct region_record *record);
void session_add_series(struct session *session, const struct series *series);
// NULL unless the user has asked for one.
struct profile *session_profile(const struct session *session);
void session_add_unknown_opcodes(struct session *session, const struct unknown_opcodes *unknown);
// The value of CHANNEL_CHECK_VARIABLE, or NULL unless the run is being checked. Ask before the
// program can change its environment.
const char *session_check_setting(const struct session *session);
void session_add_check(struct session *session, const char *json);
// NULL unless the run is being recorded.
const char *session_trace_folder(const struct session *session);
