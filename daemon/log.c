/* SPDX-License-Identifier: MIT */
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <systemd/sd-journal.h>

#include "common/util/text.h"
#include "daemon/log.h"

#define MAX_FIELDS 24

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
	char message[2048];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	text_sanitize(message);

	if (connected_to_journal())
		send_to_journal(priority, fields, message);
	else
		(void)fprintf(stderr, "sqttd: %s\n", message);
}
