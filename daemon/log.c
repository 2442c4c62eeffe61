/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <systemd/sd-journal.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "common/util/units.h"
#include "daemon/log.h"

#define MAX_FIELDS 24
#define MAX_LINE 2048
/* A capture has a few hundred. */
#define MAX_STEPS 20000
#define MAX_ERRNO 4095

static int level = LOG_INFO;
static struct log_order asked;
static unsigned n_steps;

void log_set_level(int priority) {
	level = priority;
}

bool log_takes(int priority) {
	return priority <= level;
}

static bool connected_to_journal(void) {
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char ours[48];

	if (!stream || fstat(STDERR_FILENO, &status) < 0)
		return false;
	(void)snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)status.st_dev,
		       (uintmax_t)status.st_ino);
	return streq(stream, ours);
}

static void add_field(struct iovec *entry, int *count, const char *name, const char *value) {
	char *text;
	int length = *count < MAX_FIELDS && value ? asprintf(&text, "%s=%s", name, value) : -1;

	if (length >= 0)
		entry[(*count)++] = (struct iovec){text, (size_t)length};
}

static void send_to_journal(int priority, json_object *fields, const char *message) {
	struct iovec entry[MAX_FIELDS];
	int count = 0;

	add_field(entry, &count, "MESSAGE", message);
	add_field(entry, &count, "PRIORITY", (char[]){(char)('0' + priority), '\0'});
	add_field(entry, &count, "SYSLOG_IDENTIFIER", "sqttd");
	if (fields) {
		json_object_object_foreach (fields, name, value)
			add_field(entry, &count, name, json_object_get_string(value));
	}
	(void)sd_journal_sendv(entry, count);
	while (count > 0)
		free(entry[--count].iov_base);
}

void log_entry(int priority, json_object *fields, const char *format, ...) {
	char message[MAX_LINE];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	text_sanitize(message);

	log_step("%s", message);
	if (!log_takes(priority))
		return;
	if (connected_to_journal())
		send_to_journal(priority, fields, message);
	else
		(void)fprintf(stderr, "sqttd: %s\n", message);
}

void log_open_steps(const struct log_order *order) {
	asked = *order;
}

void log_write_step(int fd, uint64_t start_ns, const char *text, const char *end) {
	double ms = (double)(now_ns(CLOCK_MONOTONIC) - start_ns) / NSEC_PER_MSEC;

	(void)dprintf(fd, "[%9.3f] %s%s", ms, text, end);
}

static _printf_(2, 0) void write_step(const char *end, const char *format, va_list args) {
	char text[MAX_LINE];
	int saved = errno;

	if (!asked.steps)
		return;
	if (++n_steps > MAX_STEPS) {
		log_write_step(LOG_STEPS_FD, asked.start_ns, "Further steps are left out", "\n");
		asked.steps = false;
	} else {
		(void)vsnprintf(text, sizeof(text), format, args);
		log_write_step(LOG_STEPS_FD, asked.start_ns, text_sanitize(text), end);
	}
	errno = saved;
}

void log_step(const char *format, ...) {
	va_list args;

	va_start(args, format);
	write_step("\n", format, args);
	va_end(args);
}

/* The line is begun before the call, so that one which never returns is named too. */
uint64_t log_call_begin(const char *format, ...) {
	va_list args;

	va_start(args, format);
	write_step("", format, args);
	va_end(args);
	return asked.steps ? now_ns(CLOCK_MONOTONIC) : 0;
}

void log_call_end(uint64_t began_ns, intptr_t result, const char *answer) {
	int saved = errno;

	if (!asked.steps)
		return;

	struct quantity took = format_duration(now_ns(CLOCK_MONOTONIC) - began_ns);

	if (result < 0 && result >= -MAX_ERRNO)
		(void)dprintf(LOG_STEPS_FD, " = %s (%s)\n",
			      strerrorname_np(result == -1 ? saved : (int)-result) ?: "error",
			      took.text);
	else if (result > INT32_MAX)
		/* An address, which would give away the layout of a privileged process. */
		(void)dprintf(LOG_STEPS_FD, " = done (%s)\n", took.text);
	else
		(void)dprintf(LOG_STEPS_FD, " = %" PRIdPTR "%s%s (%s)\n", result,
			      *answer ? ", " : "", answer, took.text);
	errno = saved;
}

void log_file(const void *data, size_t size, const char *name_format, ...) {
	int saved = errno;
	char name[64];
	va_list args;

	if (!asked.files)
		return;
	va_start(args, name_format);
	(void)vsnprintf(name, sizeof(name), name_format, args);
	va_end(args);

	/* Nothing can follow a file that is cut short. */
	asked.files = dprintf(LOG_FILES_FD, "%s %zu\n", name, size) > 0 &&
		      write_all(LOG_FILES_FD, data, size) >= 0;
	log_step("%s %s, %s", asked.files ? "Kept" : "Could not keep", name,
		 format_size(size).text);
	errno = saved;
}
