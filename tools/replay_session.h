// Replays traces in this process.
#pragma once
#include "report/session.h"

// Closes the session, and gives the exit status.
int replay_in_session(struct session *session, const char *traces);
