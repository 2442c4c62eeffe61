/* SPDX-License-Identifier: MIT */
#pragma once

/* What /proc says about a process. A number can pass to another process at any time, so what was
 * read counts only if a pidfd that was opened before is still alive after. */

#include "common/util/error.h"

struct process_path {
	char text[64];
};

/* "/proc/PID/" and the rest. */
struct process_path process_path(pid_t pid, const char *format, ...) _printf_(2, 3);

/* Reads a whole file of the process. `ret_size` may be NULL. */
int process_read(pid_t pid, const char *name, char **ret, size_t *ret_size);

/* The value in a text of "Key:\tvalue" lines, to the end of the text; or NULL. */
const char *process_field(const char *text, const char *key);
/* 0 if there is no such line. */
uint64_t process_number(const char *text, const char *key, int base);

struct process {
	pid_t pid, parent;
	uid_t uid;
	uint64_t start_time;
	/* Sanitized. `name` is the last part of argv[0]: under Proton, the executable is Wine's. */
	char comm[64], name[256];
};

int process_describe(pid_t pid, struct process *ret);

bool process_alive(int pidfd);
/* The number of a pidfd's process in our namespace. -EBADF for another kind of file. */
int process_from_pidfd(int pidfd);

/* The name of a variable with which the process's driver was told to trace or to reserve the VMID,
 * or NULL. */
const char *process_tracing_variable(pid_t pid);
