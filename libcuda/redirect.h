// Sends the calls to a copy of NVIDIA's runtime, static or shared, to warpsim's libcudart.
#pragma once
#include "base/exported.h"
#include "preload/loaded_object.h"

// Call it before the object's constructors run. It says nothing if it cannot be done: the program
// may never use its runtime, and is told when it does.
EXPORTED void warpsim_redirect(const struct loaded_object *object);

enum redirection { REDIRECT_NOT_TRIED, REDIRECT_FAILED, REDIRECT_DONE };

// A `failure` follows the object's name, and says what to do.
enum redirection redirect_outcome(const struct loaded_object *object, const char **failure);

// "cuBLAS" and the like for one of NVIDIA's libraries of machine code, or NULL.
const char *redirect_vendor_library(const struct loaded_object *object);
