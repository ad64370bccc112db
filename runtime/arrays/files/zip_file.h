// zip_file.h: the members of a zip file as streams, with zip64. zlib inflates and sums them. The
// records around them are read here: Debian's minizip misreads zip64's sizes, and libzip has no
// static archive for the wheel.
#pragma once
#include <stdint.h>
#include <stdio.h>

#include "runtime/shared/error.h"

typedef struct {
    char *name;
    uint16_t flags, method;
    uint32_t checksum;
    uint64_t bytes, packed_bytes, offset;
} ZipMember;

// An array of ZipMember that owns their names.
GArray *zip_members_new(void);

bool zip_list(FILE *file, uint64_t file_bytes, GArray *members, Error *err);
// A stream of the member's bytes, which takes `file`; or NULL. The read that reaches its end fails
// if the checksum is wrong.
FILE *zip_open_member(FILE *file, uint64_t file_bytes, const ZipMember *member, Error *err);

typedef bool MemberWriter(void *context, FILE *member, Error *err);
// Stores what `write` writes, unpacked, and adds it to `members`. The caller of these two looks for
// write errors in `file`.
bool zip_add_member(FILE *file, GArray *members, const char *name, MemberWriter *write,
                    void *context, Error *err);
void zip_finish(FILE *file, const GArray *members);
