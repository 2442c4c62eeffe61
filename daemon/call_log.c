/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/call_log.h"

#define FLUSH_NS (20 * NSEC_PER_MSEC)
#define PIECE_SIZE (32 * KIB)
/* What the bus must hold for a caller that does not read. */
#define MAX_TEXT_SIZE (4 * MIB)

static int open_memory(const char *name) {
	_cleanup_close_ int fd = memfd_create(name, MFD_CLOEXEC);

	if (fd < 0 || fcntl(fd, F_SETFL, O_APPEND) < 0)
		return -errno;
	return TAKE_FD(fd);
}

static void on_timer(evutil_socket_t fd, short what, void *log) {
	call_log_flush(log);
}

int call_log_open(struct call_log *log, struct loop *loop, uint64_t call_id,
		  sd_bus_message *listener, bool keep_files) {
	log->order = (struct log_order){.steps = listener || log_takes(LOG_DEBUG),
					.files = keep_files,
					.start_ns = now_ns(CLOCK_MONOTONIC)};
	log->listener = listener;
	log->call_id = call_id;
	if (keep_files) {
		log->files = open_memory("files");
		if (log->files < 0)
			return log->files;
	}
	if (!log->order.steps)
		return 0;

	log->steps = open_memory("steps");
	if (log->steps < 0)
		return log->steps;
	log->timer = event_new(loop->base, -1, EV_PERSIST, on_timer, log);
	if (!log->timer)
		return -ENOMEM;
	timer_set(log->timer, FLUSH_NS);
	return 0;
}

void call_log_done(struct call_log *log) {
	event_freep(&log->timer);
	safe_close(log->steps);
	safe_close(log->files);
	*log = CALL_LOG_NONE;
}

void call_log_step(struct call_log *log, const char *format, ...) {
	char text[2048], last;
	struct stat status;
	va_list args;

	if (log->steps < 0)
		return;
	va_start(args, format);
	(void)vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	/* A worker is in a kernel call, or has died in one. */
	if (fstat(log->steps, &status) == 0 &&
	    pread(log->steps, &last, 1, status.st_size - 1) == 1 && last != '\n')
		(void)dprintf(log->steps, " ...\n");
	log_write_step(log->steps, log->order.start_ns, text_sanitize(text), "\n");
}

/* Gives printable ASCII, since a piece may end anywhere. */
static size_t read_piece(int fd, off_t offset, char text[static PIECE_SIZE + 1]) {
	ssize_t size = offset < (off_t)MAX_TEXT_SIZE ? pread(fd, text, PIECE_SIZE, offset) : 0;

	size = MAX(size, 0);
	for (ssize_t i = 0; i < size; i++)
		if (text[i] != '\n' && (text[i] < ' ' || text[i] > '~'))
			text[i] = '?';
	text[size] = '\0';
	return (size_t)size;
}

static int send_piece(sd_bus_message *call, const char *text) {
	_cleanup_(sd_bus_message_unrefp) sd_bus_message *signal = NULL;
	uint64_t serial;
	int r;

	r = sd_bus_message_get_cookie(call, &serial);
	if (r < 0)
		return r;
	r = bus_new_private_signal(call, "Log", &signal);
	if (r < 0)
		return r;
	r = sd_bus_message_append(signal, "us", (uint32_t)serial, text);
	return r < 0 ? r : sd_bus_message_send(signal);
}

static void write_to_journal(struct call_log *log, char *text) {
	for (char *end; (end = strchr(text, '\n')); text = end + 1) {
		log_entry(LOG_DEBUG, NULL, "Call %" PRIu64 ": %.*s", log->call_id,
			  (int)(end - text), text);
		log->journalled += end + 1 - text;
	}
}

void call_log_flush(struct call_log *log) {
	char text[PIECE_SIZE + 1];
	size_t size;

	while (log->listener && (size = read_piece(log->steps, log->sent, text)) > 0) {
		(void)send_piece(log->listener, text);
		log->sent += (off_t)size;
	}
	for (off_t before = -1; log_takes(LOG_DEBUG) && log->journalled > before;) {
		before = log->journalled;
		(void)read_piece(log->steps, before, text);
		write_to_journal(log, text);
	}
}
