/* SPDX-License-Identifier: MIT */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/failure.h"
#include "daemon/log.h"
#include "daemon/service.h"
#include "daemon/undo_log.h"

/* These follow each other at once, and further ones after a pause. */
#define QUICK_CLEAN_UPS 3
#define PAUSE_IN_TIMEOUTS 5

static void gpu_lock_free(struct gpu_lock *lock) {
	LIST_REMOVE(lock, link);
	event_freep(&lock->retry);
	for (size_t i = 0; i < MESSAGE_FDS; i++)
		safe_close(lock->fds[i]);
	free(lock);
}
DEFINE_CLEANUP(struct gpu_lock *, gpu_lock_free)

static void clean_up(struct gpu_lock *lock);

static void on_retry(evutil_socket_t fd, short what, void *lock) {
	clean_up(lock);
}

static int gpu_lock_new(struct service *service, const struct pci_address *gpu,
			struct gpu_lock **ret, struct error *error) {
	_cleanup_(gpu_lock_freep) struct gpu_lock *lock = malloc(sizeof(*lock));
	struct undo_log_path path = undo_log_path(gpu);
	int r;

	if (!lock)
		return error_oom(error);
	*lock = (struct gpu_lock){.service = service, .gpu = *gpu, .fds = {-EBADF, -EBADF, -EBADF}};
	LIST_INSERT_HEAD(&service->gpu_locks, lock, link);

	lock->retry = evtimer_new(service->loop.base, on_retry, lock);
	if (!lock->retry)
		return error_oom(error);
	r = channel_new(&lock->fds[GPU_LOCK_PARK_IN]);
	if (r < 0)
		return error_errno(error, r, "cannot make a socket");
	lock->fds[GPU_LOCK_UNDO_LOG] =
		open(path.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (lock->fds[GPU_LOCK_UNDO_LOG] < 0)
		return error_errno(error, -errno, "cannot open %s", path.text);
	*ret = TAKE_PTR(lock);
	return 0;
}

static void settle(struct gpu_lock *lock, bool clean) {
	void (*released)(void *, const struct error *) = TAKE_PTR(lock->released);
	void *userdata = lock->userdata;
	struct error failure = lock->failure;

	lock->log = NULL;
	if (clean) {
		(void)unlink(undo_log_path(&lock->gpu).text);
		gpu_lock_free(lock);
	} else {
		log_error("Cannot clean up GPU %s: %s", lock->gpu.text, failure.message);
		timer_set(lock->retry,
			  PAUSE_IN_TIMEOUTS * lock->service->config.service.gpu_timeout);
	}
	if (released)
		released(userdata, clean ? NULL : &failure);
}

static void on_cleaner_ended(void *userdata, struct message *outcome) {
	struct gpu_lock *lock = userdata;

	lock->cleaner = NULL;
	if (undo_log_file_is_clean(lock->fds[GPU_LOCK_UNDO_LOG])) {
		settle(lock, true);
		return;
	}
	if (outcome->code < 0)
		lock->failure = outcome->error;
	if (lock->clean_ups < QUICK_CLEAN_UPS)
		clean_up(lock);
	else
		settle(lock, false);
}

static void clean_up(struct gpu_lock *lock) {
	static const struct child_handlers handlers = {.ended = on_cleaner_ended};
	struct message order = MESSAGE(MESSAGE_ORDER, .order = {.task = TASK_CLEAN_UP,
								.request.gpu = lock->gpu,
								.config = lock->service->config});

	memcpy(order.fds, lock->fds, sizeof(order.fds));
	(void)evtimer_del(lock->retry);
	lock->clean_ups++;
	if (child_start(&lock->service->loop, &order, lock->log, &handlers, lock, &lock->cleaner,
			&lock->failure) < 0)
		settle(lock, false);
}

int gpu_lock_take(struct service *service, const struct pci_address *gpu, struct gpu_lock **ret,
		  struct error *error) {
	struct gpu_lock *lock;
	int r;

	LIST_FOREACH (lock, &service->gpu_locks, link) {
		if (!streq(lock->gpu.text, gpu->text))
			continue;
		if (lock->held && !lock->ending)
			return error_set(error, FAILURE_BUSY, "GPU %s is busy with another capture",
					 gpu->text);
		/* After a clean-up that failed, each request is the occasion for one more. */
		if (!lock->held && !lock->cleaner) {
			r = error_set(error, FAILURE_BUSY,
				      "GPU %s is not yet as it was before an earlier capture: %s",
				      gpu->text, lock->failure.message);
			clean_up(lock);
			return r;
		}
		return error_set(error, -EAGAIN, "GPU %s is still busy ending another capture",
				 gpu->text);
	}

	r = gpu_lock_new(service, gpu, &lock, error);
	if (r < 0)
		return r;
	if (!undo_log_file_is_clean(lock->fds[GPU_LOCK_UNDO_LOG])) {
		clean_up(lock);
		return error_set(error, -EAGAIN, "GPU %s is being cleaned up", gpu->text);
	}
	lock->held = true;
	*ret = lock;
	return 0;
}

void gpu_lock_release(struct gpu_lock *lock,
		      void (*released)(void *userdata, const struct error *failure),
		      void *userdata) {
	lock->held = false;
	lock->released = released;
	lock->userdata = userdata;
	if (undo_log_file_is_clean(lock->fds[GPU_LOCK_UNDO_LOG]))
		settle(lock, true);
	else
		clean_up(lock);
}

int gpu_locks_recover(struct service *service, struct error *error) {
	_cleanup_(closedirp) DIR *directory = NULL;
	const struct dirent *entry;

	(void)mkdir(undo_log_directory(), 0755);
	directory = opendir(undo_log_directory());
	if (!directory)
		return error_errno(error, -errno, "cannot open %s", undo_log_directory());

	while ((entry = readdir(directory))) {
		struct pci_address gpu;
		struct gpu_lock *lock;
		int r;

		if (pci_address_parse(entry->d_name, &gpu, NULL) < 0)
			continue;
		r = gpu_lock_new(service, &gpu, &lock, error);
		if (r < 0)
			return r;
		log_notice("Cleaning up after an unfinished capture on GPU %s", gpu.text);
		/* Even if it looks clean: the earlier daemon's worker may be about to begin. */
		clean_up(lock);
	}
	return 0;
}

bool gpu_locks_cleaning(const struct service *service) {
	const struct gpu_lock *lock;

	LIST_FOREACH (lock, &service->gpu_locks, link)
		if (lock->cleaner)
			return true;
	return false;
}

void gpu_locks_abandon(struct service *service) {
	for (struct gpu_lock *lock = LIST_FIRST(&service->gpu_locks), *next; lock; lock = next) {
		next = LIST_NEXT(lock, link);
		gpu_lock_free(lock);
	}
}
