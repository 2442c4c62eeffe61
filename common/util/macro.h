/* SPDX-License-Identifier: MIT */
#pragma once

#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define _cleanup_(function) __attribute__((cleanup(function)))
#define _printf_(text, first) __attribute__((format(printf, text, first)))
#define _always_inline_ inline __attribute__((always_inline))
#define _packed_ __attribute__((packed))

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

#define ELEMENTSOF(array) (sizeof(array) / sizeof((array)[0]))
#define DIV_ROUND_UP(x, y) (((x) + (y)-1) / (y))
#define ALIGN_UP(x, to) (DIV_ROUND_UP(x, to) * (to))

/* An empty array may be NULL, to which not even 0 can be added. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOREACH_ARRAY(item, array, count)                                                          \
	for (__typeof__((array)[0]) *item = (array); (item) && (item) < (array) + (count); (item)++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* These evaluate their arguments twice. */
#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(x, low, high) MIN(MAX(x, low), high)
#define CMP(a, b) (((a) > (b)) - ((a) < (b)))

#define KIB UINT64_C(1024)
#define MIB (KIB * 1024)
#define GIB (MIB * 1024)
#define NSEC_PER_USEC UINT64_C(1000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

/* Moves ownership out of a variable. */
#define TAKE(variable, empty)                                                                      \
	({                                                                                         \
		__typeof__(variable) taken_ = (variable);                                          \
		(variable) = (empty);                                                              \
		taken_;                                                                            \
	})
#define TAKE_PTR(pointer) TAKE(pointer, NULL)
#define TAKE_FD(fd) TAKE(fd, -EBADF)

/* Defines destroyp(), for _cleanup_(destroyp) on a variable of the pointer type. */
#define DEFINE_CLEANUP(type, destroy)                                                              \
	static inline __attribute__((unused)) void destroy##p(__typeof__(type) *pointer) {         \
		if (*pointer)                                                                      \
			(void)destroy(*pointer);                                                   \
	}

static inline void freep(void *pointer) {
	free(*(void **)pointer);
}

/* Closes a descriptor if there is one, keeps errno, and returns -EBADF. */
static inline int safe_close(int fd) {
	if (fd >= 0) {
		int saved = errno;

		(void)close(fd);
		errno = saved;
	}
	return -EBADF;
}

static inline void closep(int *fd) {
	(void)safe_close(*fd);
}

#define _cleanup_free_ _cleanup_(freep)
#define _cleanup_close_ _cleanup_(closep)
