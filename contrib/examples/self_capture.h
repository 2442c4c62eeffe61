/* SPDX-License-Identifier: MIT */
/* Paste this into a C or C++ engine, so that it can capture itself. Link with -pthread -lsystemd.
 *
 *	static struct self_capture capture;
 *
 *	// In each frame:
 *	if (key_was_pressed)
 *		self_capture_start(&capture, "frame.rgp", "50ms");
 *	if (self_capture_finished(&capture))
 *		printf("capture: %s\n", capture.outcome);
 *
 * Neither call waits: the file, the bus and any password prompt are a thread's business. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <systemd/sd-bus.h>
#include <unistd.h>

/* Start with it zeroed, and keep it until the capture has finished. */
struct self_capture {
	bool written;
	char outcome[512]; /* if written, the verdict, such as "complete"; otherwise why not */

	char path[4096], duration[32];
	pthread_t thread;
	bool running, done;
};

static int self_capture_read_verdict(struct self_capture *capture, sd_bus_message *result) {
	const char *key, *verdict;
	int r = sd_bus_message_enter_container(result, 'a', "{sv}");

	if (r < 0)
		return r;
	for (;;) {
		if (sd_bus_message_enter_container(result, 'e', "sv") <= 0 ||
		    sd_bus_message_read(result, "s", &key) < 0)
			return -EBADMSG;
		if (strcmp(key, "verdict") == 0)
			break;
		if (sd_bus_message_skip(result, "v") < 0 ||
		    sd_bus_message_exit_container(result) < 0)
			return -EBADMSG;
	}
	r = sd_bus_message_read(result, "v", "s", &verdict);
	if (r < 0)
		return r;
	snprintf(capture->outcome, sizeof(capture->outcome), "%s", verdict);
	return 0;
}

static int self_capture_call(struct self_capture *capture, int output, sd_bus_error *error) {
	/* A pidfd names this process in a sandbox too, where its pid means another. */
	int self = (int)syscall(SYS_pidfd_open, getpid(), 0);
	sd_bus_message *result = NULL;
	sd_bus *bus = NULL;
	int r = self < 0 ? -errno : sd_bus_open_system(&bus);

	if (r < 0)
		goto out;
	/* On an open bus these cannot fail. */
	(void)sd_bus_set_allow_interactive_authorization(bus, true);
	(void)sd_bus_set_method_call_timeout(bus, UINT64_C(600) * 1000 * 1000);
	r = sd_bus_call_method(bus, "org.sqttd.Tracer1", "/org/sqttd/Tracer1",
			       "org.sqttd.Tracer1.Manager", "Capture", error, &result, "ha{sv}",
			       output, 2, "pidfd", "h", self, "duration", "s", capture->duration);
	if (r < 0)
		goto out;
	r = self_capture_read_verdict(capture, result);
out:
	sd_bus_message_unref(result);
	sd_bus_flush_close_unref(bus);
	if (self >= 0)
		close(self);
	return r;
}

static void *self_capture_run(void *data) {
	struct self_capture *capture = (struct self_capture *)data;
	sd_bus_error error = SD_BUS_ERROR_NULL;
	int output = open(capture->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	int r = output < 0 ? -errno : self_capture_call(capture, output, &error);

	capture->written = r >= 0;
	if (r < 0)
		snprintf(capture->outcome, sizeof(capture->outcome), "%s",
			 error.message ? error.message : strerror(-r));
	if (output >= 0) {
		close(output);
		if (r < 0)
			unlink(capture->path);
	}
	sd_bus_error_free(&error);
	__atomic_store_n(&capture->done, true, __ATOMIC_RELEASE);
	return NULL;
}

/* `path` must not exist yet, and `duration` has a unit. Returns 0, or a negative errno: -EBUSY
 * until self_capture_finished() has reported the previous capture. */
static int self_capture_start(struct self_capture *capture, const char *path,
			      const char *duration) {
	int r;

	if (capture->running)
		return -EBUSY;
	if (strlen(path) >= sizeof(capture->path) || strlen(duration) >= sizeof(capture->duration))
		return -EINVAL;
	snprintf(capture->path, sizeof(capture->path), "%s", path);
	snprintf(capture->duration, sizeof(capture->duration), "%s", duration);
	capture->done = false;

	r = pthread_create(&capture->thread, NULL, self_capture_run, capture);
	capture->running = r == 0;
	return -r;
}

/* True once for each capture. Then `written` and `outcome` may be read. */
static bool self_capture_finished(struct self_capture *capture) {
	if (!capture->running || !__atomic_load_n(&capture->done, __ATOMIC_ACQUIRE))
		return false;
	pthread_join(capture->thread, NULL);
	capture->running = false;
	return true;
}
