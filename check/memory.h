// The checker's own memory. These end the process when there is none: see checker_new.
#pragma once
#include <stdlib.h>

// Gives `pointer`, unless it is NULL.
void *check_need(void *pointer);

#define CHECK_NEW(type, count) ((type *)check_need(calloc(count, sizeof(type))))

// Appends an item that is not cleared, and gives its address. The array grows by doubling.
#define CHECK_APPEND(items, count, capacity)                                                \
    ((count) == (capacity)                                                                  \
         ? (void)((items) = check_need(reallocarray(items, (capacity) = 2 * (capacity) + 4, \
                                                    sizeof(__typeof__(*(items))))))         \
         : (void)0,                                                                         \
     &(items)[(count)++])
