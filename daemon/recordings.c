/* SPDX-License-Identifier: MIT */
#include "daemon/recordings.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/child.h"
#include "daemon/log.h"
#include "daemon/undo_log.h"

#define PREFIX "sqttd-watch-"

int recording_add(struct order *order, uint64_t call_id, struct error *error) {
	char name[sizeof(order->recording)];

	(void)snprintf(name, sizeof(name), PREFIX "%d-%ju", getpid(), (uintmax_t)call_id);
	struct undo_log_path path = runtime_path(name);
	_cleanup_close_ int fd = open(path.text, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_errno(error, -errno, "cannot create %s", path.text);
	memcpy(order->recording, name, sizeof(name));
	return 0;
}

static void on_remover_ended(void *userdata, struct message *outcome) {
	struct service *service = userdata;

	service->n_removers--;
	if (outcome->code < 0)
		log_warning("A watch's recording stays: %s", outcome->error.message);
}

void recording_remove(struct service *service, const char *name) {
	static const struct child_handlers handlers = {.ended = on_remover_ended};
	struct message order =
		MESSAGE(MESSAGE_ORDER, .order = {TASK_REMOVE_RECORDING, .config = service->config});
	struct message outcome = MESSAGE(MESSAGE_DONE);
	struct child *remover;

	(void)snprintf(order.order.recording, sizeof(order.order.recording), "%s", name);
	service->n_removers++;
	outcome.code = child_start(&service->loop, &order, NULL, &handlers, service, &remover,
				   &outcome.error);
	if (outcome.code < 0)
		on_remover_ended(service, &outcome);
}

void recordings_recover(struct service *service) {
	_cleanup_(closedirp) DIR *directory = opendir(undo_log_directory());

	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (startswith(entry->d_name, PREFIX))
			recording_remove(service, entry->d_name);
}
