/* SPDX-License-Identifier: MIT */
/* Small helpers. The simulator shares no code with what it tests, so it has its own. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/types.h>

#define _cleanup_(function) __attribute__((cleanup(function)))
#define _printf_(text, first) __attribute__((format(printf, text, first)))
#define ELEMENTSOF(array) (sizeof(array) / sizeof((array)[0]))

#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)
#define NEVER UINT64_MAX

/* As TAILQ_FOREACH, but the body may remove the item. It declares the variable. */
#define TAILQ_FOREACH_SAFE(item, head, link)                                                       \
	for (__typeof__(TAILQ_FIRST(head)) item = TAILQ_FIRST(head), item##_next;                  \
	     (item) && (item##_next = TAILQ_NEXT(item, link), true); (item) = item##_next)

static inline void freep(void *pointer) {
	free(*(void **)pointer);
}

#define _cleanup_free_ _cleanup_(freep)

static inline bool streq(const char *a, const char *b) {
	return strcmp(a, b) == 0;
}

/* What follows the prefix, or NULL. */
static inline const char *startswith(const char *text, const char *prefix) {
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

/* Ends the program if an allocation has failed, since the simulation could not be trusted. */
void *must(void *allocated) __attribute__((returns_nonnull));
#define new0(type) ((type *)must(calloc(1, sizeof(type))))
char *format(const char *text, ...) _printf_(1, 2);

/* Prints a line on stderr after the program's name, and returns `error`. */
int say(int error, const char *text, ...) _printf_(2, 3);

uint64_t now_ns(void);

/* Parses a whole decimal number from 0 to `max`. */
int parse_number(const char *text, unsigned max, unsigned *ret_number);

/* The index of `name` in `names`, or -EINVAL. */
int find_name(const char *const *names, size_t n_names, const char *name);

/* Removes a directory with all that it holds. */
void remove_tree(const char *path);

/* Returns a listening Unix socket that does not block, or says why not. */
int listen_at(const char *directory, const char *name, int type, mode_t mode);

/* Things numbered from 1, lowest free number first, as the kernel's IDR does. */
struct table {
	void **slots;
	uint32_t size;
};

uint32_t table_add(struct table *table, void *item);
void *table_get(const struct table *table, uint32_t id);
void *table_take(struct table *table, uint32_t id);

/* Visits the numbers in use. It declares the variable. */
#define TABLE_FOREACH(id, table)                                                                   \
	for (uint32_t id = table_next(table, 0); (id) != 0; (id) = table_next(table, id))
uint32_t table_next(const struct table *table, uint32_t id);

/* From /proc/PID/stat. */
struct process_status {
	char name[16];
	pid_t parent;
	int exit_status; /* as wait() gives it; only of a zombie */
};

int process_status_read(pid_t pid, struct process_status *ret_status);
