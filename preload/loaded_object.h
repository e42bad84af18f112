// An executable or library in this process, and whether NVIDIA's runtime is inside it.
#pragma once
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct loaded_object {
    const char *path; // "" for the executable
    uintptr_t base;   // added to the addresses in its file
    const Elf64_Phdr *segments;
    size_t segment_count;
};

// False if no object holds the address.
bool loaded_object_at(const void *address, struct loaded_object *object);

// The PT_LOAD that holds an address, or NULL.
const Elf64_Phdr *loaded_object_segment(const struct loaded_object *object, uintptr_t address);

const Elf64_Phdr *loaded_object_segment_of_type(const struct loaded_object *object, uint32_t type);

// An entry of the dynamic section, as a number or as the address of a table. 0 if there is none.
uint64_t loaded_object_dynamic_value(const struct loaded_object *object, int64_t tag);
const void *loaded_object_table(const struct loaded_object *object, int64_t tag);

// As dlopen, for a file in the folder of the library that calls this.
void *loaded_object_open_sibling(const char *file);

// Reads no file, and in other objects nothing but the program headers.
bool loaded_object_has_runtime(const struct loaded_object *object);
