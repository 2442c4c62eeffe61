/* SPDX-License-Identifier: MIT */
#pragma once

#include <syslog.h>

#include "common/util/json.h"

/* Entries less urgent than `priority` are left out of the journal. */
void log_set_level(int priority);
bool log_takes(int priority);

/* Writes to the journal if the service manager connected us to it, otherwise to standard error.
 * The members of `fields`, which may be NULL, become fields of the journal's entry. A worker's
 * entries are steps too. */
void log_entry(int priority, json_object *fields, const char *format, ...) _printf_(3, 4);

#define log_error(...) log_entry(LOG_ERR, NULL, __VA_ARGS__)
#define log_warning(...) log_entry(LOG_WARNING, NULL, __VA_ARGS__)
#define log_notice(...) log_entry(LOG_NOTICE, NULL, __VA_ARGS__)

/* The rest is a worker's account of its work, which `sqttctl -v` shows to the caller. So it must
 * say nothing of a process that the caller is not authorised to trace. It goes into memory of the
 * main process's, so it never waits for a reader and outlives the worker. When nobody has asked for
 * it, these calls do nothing. All of them keep errno. */

/* Where a worker finds that memory. */
#define LOG_STEPS_FD 4
#define LOG_FILES_FD 5

struct log_order {
	bool steps, files;
	/* Times count from here, on CLOCK_MONOTONIC. */
	uint64_t start_ns;
};

void log_open_steps(const struct log_order *order);

/* One line, such as a decision or the registers that were read back. */
void log_step(const char *format, ...) _printf_(1, 2);

/* Evaluates `call`, and logs it under the given description with its result and time. A failure is
 * -1 with errno, as from mmap() and write(), or a negative errno. */
#define LOG_CALL(call, ...)                                                                        \
	({                                                                                         \
		uint64_t began_ = log_call_begin(__VA_ARGS__);                                     \
		__auto_type result_ = (call);                                                      \
		log_call_end(began_, (intptr_t)result_, "");                                       \
		result_;                                                                           \
	})
uint64_t log_call_begin(const char *format, ...) _printf_(1, 2);
void log_call_end(uint64_t began_ns, intptr_t result, const char *answer);

/* drmIoctl(), logged with its chief arguments and answers. Gives 0 or a negative errno. */
int log_ioctl(int fd, unsigned long request, void *arguments);

/* Keeps a copy of `data` for `sqttctl --debug-dir`. The name is of letters, digits, '.', '-' and
 * '_'. */
void log_file(const void *data, size_t size, const char *name_format, ...) _printf_(3, 4);

/* Begins a line of steps in `fd`. For the main process, which writes to many. */
void log_write_step(int fd, uint64_t start_ns, const char *text, const char *end);
