/* SPDX-License-Identifier: MIT */
#pragma once

#include "rgp/capture.h"

#define RGP_MAX_CHUNKS (UINT32_C(1) << 20)
/* The last problem of a full list says that there are more. */
#define RGP_MAX_PROBLEMS 64
#define RGP_MAX_STREAMS 1024
#define RGP_MAX_QUEUES 1024
/* Of each kind: code objects, loader events, correlations, queue events. */
#define RGP_MAX_RECORDS (UINT32_C(1) << 20)
/* Raw counters, one for each instance of a block. */
#define RGP_MAX_COUNTERS 65536
/* Groups, derived counters and components, the members of one, and the bytes kept of its text. */
#define RGP_MAX_SERIES 4096
#define RGP_MAX_MEMBERS 1024
#define RGP_MAX_TEXT 4096
/* Compressed chunks may expand to RGP_FREE_EXPANSION in all; beyond that, to RGP_MAX_RATIO times
 * the size of the file, and never past RGP_MAX_EXPANSION. */
#define RGP_FREE_EXPANSION (128 * MIB)
#define RGP_MAX_RATIO 100
#define RGP_MAX_EXPANSION (16 * GIB)

/* Whether the bytes begin with the magic of either container. */
bool rgp_has_magic(const void *data, size_t size);

/* What bytes without such a magic seem to be, to follow "it seems to be": "gzip data". */
const char *rgp_guess_content(const void *data, size_t size);

/* Reads either container. The capture points into `data`, which must outlive it.
 *
 * Damage is no failure: the capture has what could be read, and `problems` says where and why the
 * rest could not. Failures are -EMEDIUMTYPE for what is no capture (the message says what it seems
 * to be), -EBADMSG if nothing can be read, -E2BIG past a limit, and -ENOMEM. */
int rgp_read(const void *data, size_t size, struct rgp_capture **ret, struct error *error);
