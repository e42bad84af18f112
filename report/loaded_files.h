// Tells a sweep which code ran, so that it sees when a library or a script's program has changed.
#pragma once

#define LOADED_FILES_VARIABLE "WARPSIM_RUN_LOADED"

// If that variable names a file, appends the paths of this process's executable and libraries, a
// line each. The system's libraries are left out: they differ between the nodes of a cluster.
void loaded_files_note(void);
