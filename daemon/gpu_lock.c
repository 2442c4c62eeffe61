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

static void gpu_lock_free(struct gpu_lock *gpu_lock) {
	LIST_REMOVE(gpu_lock, link);
	event_freep(&gpu_lock->retry);
	for (size_t i = 0; i < MESSAGE_FDS; i++)
		safe_close(gpu_lock->fds[i]);
	free(gpu_lock);
}
DEFINE_CLEANUP(struct gpu_lock *, gpu_lock_free)

static void clean_up(struct gpu_lock *gpu_lock);

static void on_retry(evutil_socket_t fd, short what, void *gpu_lock) {
	clean_up(gpu_lock);
}

static int gpu_lock_new(struct service *service, const struct pci_address *gpu,
			struct gpu_lock **ret, struct error *error) {
	_cleanup_(gpu_lock_freep) struct gpu_lock *gpu_lock = malloc(sizeof(*gpu_lock));
	struct undo_log_path path = undo_log_path(gpu);
	int r;

	if (!gpu_lock)
		return error_oom(error);
	*gpu_lock =
		(struct gpu_lock){.service = service, .gpu = *gpu, .fds = {-EBADF, -EBADF, -EBADF}};
	LIST_INSERT_HEAD(&service->gpu_locks, gpu_lock, link);

	gpu_lock->retry = evtimer_new(service->loop.base, on_retry, gpu_lock);
	if (!gpu_lock->retry)
		return error_oom(error);
	r = channel_new(&gpu_lock->fds[GPU_LOCK_PARK_IN]);
	if (r < 0)
		return error_errno(error, r, "cannot make a socket");
	gpu_lock->fds[GPU_LOCK_UNDO_LOG] =
		open(path.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (gpu_lock->fds[GPU_LOCK_UNDO_LOG] < 0)
		return error_errno(error, -errno, "cannot open %s", path.text);
	*ret = TAKE_PTR(gpu_lock);
	return 0;
}

static void settle(struct gpu_lock *gpu_lock, bool clean) {
	void (*released)(void *, const struct error *) = TAKE_PTR(gpu_lock->released);
	void *userdata = gpu_lock->userdata;
	struct error failure = gpu_lock->failure;

	if (clean) {
		(void)unlink(undo_log_path(&gpu_lock->gpu).text);
		gpu_lock_free(gpu_lock);
	} else {
		log_error("Cannot clean up GPU %s: %s", gpu_lock->gpu.text, failure.message);
		timer_set(gpu_lock->retry,
			  PAUSE_IN_TIMEOUTS * gpu_lock->service->config.service.gpu_timeout);
	}
	if (released)
		released(userdata, clean ? NULL : &failure);
}

static void on_cleaner_ended(void *userdata, struct message *outcome) {
	struct gpu_lock *gpu_lock = userdata;

	gpu_lock->cleaner = NULL;
	if (undo_log_file_is_clean(gpu_lock->fds[GPU_LOCK_UNDO_LOG])) {
		settle(gpu_lock, true);
		return;
	}
	if (outcome->code < 0)
		gpu_lock->failure = outcome->error;
	if (gpu_lock->clean_ups < QUICK_CLEAN_UPS)
		clean_up(gpu_lock);
	else
		settle(gpu_lock, false);
}

static void clean_up(struct gpu_lock *gpu_lock) {
	static const struct child_handlers handlers = {.ended = on_cleaner_ended};
	struct message order =
		MESSAGE(MESSAGE_ORDER, .order = {.task = TASK_CLEAN_UP,
						 .request.gpu = gpu_lock->gpu,
						 .config = gpu_lock->service->config});

	memcpy(order.fds, gpu_lock->fds, sizeof(order.fds));
	(void)evtimer_del(gpu_lock->retry);
	gpu_lock->clean_ups++;
	if (child_spawn(&gpu_lock->service->loop, &order, &handlers, gpu_lock, &gpu_lock->cleaner,
			&gpu_lock->failure) < 0)
		settle(gpu_lock, false);
}

int gpu_lock_take(struct service *service, const struct pci_address *gpu, struct gpu_lock **ret,
		  struct error *error) {
	struct gpu_lock *gpu_lock;
	int r;

	LIST_FOREACH (gpu_lock, &service->gpu_locks, link) {
		if (!streq(gpu_lock->gpu.text, gpu->text))
			continue;
		if (gpu_lock->held && !gpu_lock->ending)
			return error_set(error, FAILURE_BUSY, "GPU %s is busy with another capture",
					 gpu->text);
		/* After a clean-up that failed, each request is the occasion for one more. */
		if (!gpu_lock->held && !gpu_lock->cleaner) {
			r = error_set(error, FAILURE_BUSY,
				      "GPU %s is not yet as it was before an earlier capture: %s",
				      gpu->text, gpu_lock->failure.message);
			clean_up(gpu_lock);
			return r;
		}
		return error_set(error, -EAGAIN, "GPU %s is still busy ending another capture",
				 gpu->text);
	}

	r = gpu_lock_new(service, gpu, &gpu_lock, error);
	if (r < 0)
		return r;
	gpu_lock->held = true;
	*ret = gpu_lock;
	return 0;
}

void gpu_lock_release(struct gpu_lock *gpu_lock,
		      void (*released)(void *userdata, const struct error *failure),
		      void *userdata) {
	gpu_lock->held = false;
	gpu_lock->released = released;
	gpu_lock->userdata = userdata;
	if (undo_log_file_is_clean(gpu_lock->fds[GPU_LOCK_UNDO_LOG]))
		settle(gpu_lock, true);
	else
		clean_up(gpu_lock);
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
		struct gpu_lock *gpu_lock;
		int r;

		if (pci_address_parse(entry->d_name, &gpu, NULL) < 0)
			continue;
		r = gpu_lock_new(service, &gpu, &gpu_lock, error);
		if (r < 0)
			return r;
		log_notice("Cleaning up after an unfinished capture on GPU %s", gpu.text);
		/* Even if it looks clean: the earlier daemon's worker may be about to begin. */
		clean_up(gpu_lock);
	}
	return 0;
}

bool gpu_locks_cleaning(const struct service *service) {
	const struct gpu_lock *gpu_lock;

	LIST_FOREACH (gpu_lock, &service->gpu_locks, link)
		if (gpu_lock->cleaner)
			return true;
	return false;
}

void gpu_locks_abandon(struct service *service) {
	for (struct gpu_lock *gpu_lock = LIST_FIRST(&service->gpu_locks), *next; gpu_lock;
	     gpu_lock = next) {
		next = LIST_NEXT(gpu_lock, link);
		gpu_lock_free(gpu_lock);
	}
}
