// Offers each counter to PAPI as a software-defined event, sde:::warpsim::NAME.
#pragma once

// Does nothing in a process without PAPI. It must come before PAPI_library_init.
void papi_offer_counters(void);
