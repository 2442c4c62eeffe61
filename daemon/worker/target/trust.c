/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "common/util/text.h"
#include "daemon/worker/target/process.h"
#include "daemon/worker/target/trust.h"

/* pam_systemd gives this to every program of a local session, and not to those of a remote one. It
 * only lets timers wake the machine. */
#define HARMLESS_CAPABILITIES (UINT64_C(1) << CAP_WAKE_ALARM)

/* A line has the real, effective, saved and file system id. */
static bool all_ids_are(const char *status, const char *key, uint64_t id) {
	const char *rest = process_field(status, key);

	for (unsigned i = 0; rest && i < 4; i++) {
		char *end;

		if (strtoull(rest, &end, 10) != id || end == rest)
			return false;
		rest = end;
	}
	return rest != NULL;
}

static bool same_file(const struct stat *a, const struct stat *b) {
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether the process's namespace is the caller's, or lies within it. */
static bool within_namespace(pid_t caller, pid_t pid, const char *kind) {
	_cleanup_close_ int fd = open(process_path(pid, "ns/%s", kind).text, O_RDONLY | O_CLOEXEC);
	struct stat outer, inner;

	if (stat(process_path(caller, "ns/%s", kind).text, &outer) < 0)
		return false;
	while (fd >= 0 && fstat(fd, &inner) >= 0) {
		if (same_file(&inner, &outer))
			return true;

		int parent = ioctl(fd, NS_GET_PARENT);

		safe_close(fd);
		fd = parent;
	}
	return false;
}

bool trust_same_numbers(const struct caller *caller) {
	struct stat ours, theirs;

	/* We see every process in a namespace below ours, so one that we cannot see is not there.
	 */
	return stat("/proc/self/ns/pid", &ours) < 0 ||
	       stat(process_path(caller->pid, "ns/pid").text, &theirs) < 0 ||
	       same_file(&ours, &theirs);
}

/* Without a security module there is no label. */
static bool confined_apart(pid_t caller, pid_t pid) {
	_cleanup_free_ char *callers = NULL, *targets = NULL;

	if (process_read(caller, "attr/current", &callers, NULL) < 0 ||
	    startswith(callers, "unconfined"))
		return false;
	return process_read(pid, "attr/current", &targets, NULL) < 0 || !streq(callers, targets);
}

/* /proc does not show what a filter or Landlock forbids, only that there is more of it. */
static bool more_restricted(const char *callers, const char *targets) {
	return process_number(callers, "NoNewPrivs", 10) >
		       process_number(targets, "NoNewPrivs", 10) ||
	       process_number(callers, "Seccomp_filters", 10) >
		       process_number(targets, "Seccomp_filters", 10);
}

const char *trust_obstacle(const struct caller *caller, int caller_pidfd, pid_t pid) {
	_cleanup_free_ char *callers = NULL, *targets = NULL;
	struct stat owner;

	if (process_read(pid, "status", &targets, NULL) < 0 ||
	    stat(process_path(pid, "status").text, &owner) < 0)
		return "cannot be examined";
	if (!all_ids_are(targets, "Uid", caller->uid))
		return "runs as another user";
	if (process_read(caller->pid, "status", &callers, NULL) < 0 ||
	    !all_ids_are(callers, "Uid", caller->uid))
		return "cannot be compared with the caller";
	if (!all_ids_are(targets, "Gid", process_number(callers, "Gid", 10)))
		return "runs with another group";
	/* The files of a process that is not dumpable belong to root. */
	if (owner.st_uid != caller->uid)
		return "has forbidden debugging";
	if (process_number(targets, "CapPrm", 16) &
	    ~(process_number(callers, "CapPrm", 16) | HARMLESS_CAPABILITIES))
		return "has capabilities that the caller lacks";
	if (!within_namespace(caller->pid, pid, "user") ||
	    !within_namespace(caller->pid, pid, "pid") ||
	    (pid != caller->pid && more_restricted(callers, targets)) ||
	    confined_apart(caller->pid, pid))
		return "is outside the caller's sandbox";
	if (caller_pidfd >= 0 && !process_alive(caller_pidfd))
		return "cannot be compared with the caller";
	return NULL;
}
