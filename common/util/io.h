/* SPDX-License-Identifier: MIT */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <time.h>

#include "common/util/error.h"

DEFINE_CLEANUP(DIR *, closedir)
DEFINE_CLEANUP(FILE *, fclose)

/* Writes everything or returns a negative errno. */
int write_all(int fd, const void *data, size_t size);
int pwrite_all(int fd, const void *data, size_t size, uint64_t offset);

/* Reads to the end and adds a NUL. -EFBIG past `limit` bytes. `ret_size` may be NULL. */
int read_all(int fd, size_t limit, char **ret, size_t *ret_size);
int read_file_at(int dir_fd, const char *path, size_t limit, char **ret, size_t *ret_size);

static inline uint64_t now_ns(clockid_t clock) {
	struct timespec now;

	(void)clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NSEC_PER_SEC + (uint64_t)now.tv_nsec;
}
