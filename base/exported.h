// Everything is built hidden. This marks what a shared library offers.
#pragma once

#define EXPORTED __attribute__((visibility("default")))
