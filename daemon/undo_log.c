/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "daemon/log.h"
#include "daemon/undo_log.h"

/* The first number has to change with the layout. */
#define UNDO_LOG_MAGIC (UINT64_C(0x73717401) << 32 | sizeof(struct undo_log))

const char *undo_log_directory(void) {
	return getenv("RUNTIME_DIRECTORY") ?: "/run/sqttd";
}

struct undo_log_path runtime_path(const char *name) {
	struct undo_log_path path;

	(void)snprintf(path.text, sizeof(path.text), "%s/%s", undo_log_directory(), name);
	return path;
}

struct undo_log_path undo_log_path(const struct pci_address *gpu) {
	return runtime_path(gpu->text);
}

int undo_log_lock_directory(void) {
	_cleanup_close_ int fd = open(undo_log_directory(), O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0)
		return -errno;
	return TAKE_FD(fd);
}

/* Whether no worker has written to it yet. */
static bool is_blank(const struct undo_log *undo_log) {
	for (size_t i = 0; i < sizeof(*undo_log); i++)
		if (((const char *)undo_log)[i] != 0)
			return false;
	return true;
}

int undo_log_map(int fd, struct undo_log **ret, struct error *error) {
	struct undo_log *undo_log;
	int r;

	if (flock(fd, LOCK_EX) < 0)
		return error_errno(error, -errno, "cannot lock the state file");
	/* Without this, a full disk would show later, as a SIGBUS. */
	r = posix_fallocate(fd, 0, sizeof(*undo_log));
	if (r != 0)
		return error_errno(error, -r, "cannot write the state file");
	undo_log = mmap(NULL, sizeof(*undo_log), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (undo_log == MAP_FAILED)
		return error_errno(error, -errno, "cannot map the state file");

	if (is_blank(undo_log))
		undo_log->magic = UNDO_LOG_MAGIC;
	if (undo_log->magic != UNDO_LOG_MAGIC) {
		log_warning(
			"The state file is from another version of sqttd. Stopping any trace; what "
			"that version left in its target stays until the target ends, and an "
			"earlier power level is not known.");
		*undo_log = (struct undo_log){
			.magic = UNDO_LOG_MAGIC, .tracing = true, .tracefs = true};
	}
	undo_log->power.level[sizeof(undo_log->power.level) - 1] = '\0';
	undo_log->power.clock_limits[sizeof(undo_log->power.clock_limits) - 1] = '\0';
	undo_log->power.profile[sizeof(undo_log->power.profile) - 1] = '\0';
	*ret = undo_log;
	return 0;
}

bool holdings_empty(const struct holdings *holdings) {
	for (size_t i = 0; i < HELD_COUNT; i++)
		if (holdings->ids[i] != 0)
			return false;
	return !holdings->reserved && !holdings->pending.active;
}

bool undo_log_gpu_is_clean(const struct undo_log *undo_log) {
	return holdings_empty(&undo_log->borrowed) && holdings_empty(&undo_log->own) &&
	       holdings_empty(&undo_log->clocks) && undo_log->power.level[0] == '\0' &&
	       !undo_log->tracing;
}

bool undo_log_file_is_clean(int fd) {
	struct undo_log undo_log;

	memset(&undo_log, 0, sizeof(undo_log));
	if (pread(fd, &undo_log, sizeof(undo_log), 0) < 0)
		return false;
	if (undo_log.magic != UNDO_LOG_MAGIC)
		return is_blank(&undo_log);
	return undo_log_gpu_is_clean(&undo_log) && !undo_log.tracefs;
}
