// Offers each counter to PAPI as a software-defined event, sde:::warpsim::NAME.
#pragma once
#include <stdbool.h>

// Does nothing in a process without PAPI. The built-in ones must come before PAPI_library_init.
void papi_offer_counters(bool of_policies);
