// The product's version.
#pragma once

#define WARPSIM_VERSION "0.1.0"
