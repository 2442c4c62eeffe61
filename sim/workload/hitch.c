/* SPDX-License-Identifier: MIT */
#include "sim/workload/hitch.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_MS (24 * 3600 * 1000.0)
#define MAX_LENGTH_MS 5000
#define CALIBRATION_SCALE 16
#define RIVALS 15
/* VRAM is filled in so many pieces, and at most twice over. */
#define PIECES 64

/* Reads a time with its unit, and moves past it. */
static double take_milliseconds(const char **text) {
	char *unit;
	double value = strtod(*text, &unit);
	size_t length = strcspn(unit, ":");

	if (unit == *text ||
	    !(strncmp(unit, "ms", 2) == 0 ? length == 2 : *unit == 's' && length == 1))
		return -1;
	*text = unit + length + (unit[length] == ':');
	return length == 1 ? 1000 * value : value;
}

void hitches_add(struct hitches *hitches, const char *text) {
	static const char *const names[HITCH_CAUSES] = {"gpu",     "other",   "fence", "evict",
							"running", "starved", "asleep"};
	const char *rest = text;
	struct hitch hitch = {take_milliseconds(&rest)};

	hitch.length_ms = take_milliseconds(&rest);
	while (*rest && hitch.cause < HITCH_CAUSES && strcmp(rest, names[hitch.cause]) != 0)
		hitch.cause++;
	if (!(hitch.at_ms >= 0 && hitch.at_ms <= MAX_MS && hitch.length_ms > 0) ||
	    hitch.cause == HITCH_CAUSES)
		errx(EXIT_USAGE, "'%s' is no hitch such as 7s:130ms or 7s:130ms:fence", text);
	if (hitch.length_ms > MAX_LENGTH_MS || hitches->count == MAX_HITCHES)
		errx(EXIT_USAGE, "there can be %d hitches of up to %d ms", MAX_HITCHES,
		     MAX_LENGTH_MS);
	hitches->list[hitches->count++] = hitch;
}

static bool has_cause(const struct hitches *hitches, enum hitch_cause cause) {
	for (size_t i = 0; i < hitches->count; i++)
		if (hitches->list[i].cause == cause)
			return true;
	return false;
}

/* It goes by the GPU's own timestamps, which no load on this machine disturbs. */
static double time_lighting(struct client *client, const struct workload_settings *settings) {
	const struct buffer *buffer = &client->buffers[COMMANDS];
	const size_t offset = sizeof(client->commands.jobs->packets);
	const volatile uint64_t *stamps = (const uint64_t *)((char *)buffer->data + offset);
	struct workload_settings scaled = *settings;

	scaled.more_light = CALIBRATION_SCALE - 1;
	commands_record_lighting(&scaled, false, buffer->address + offset, &client->commands);
	struct amdgpu_cs_fence fence = client_submit(client, 0);
	client_wait(&fence);
	return (double)(stamps[1] - stamps[0]) / client->ticks_per_ms / CALIBRATION_SCALE;
}

/* One byte, with a descriptor if `*fd` is one. */
static bool pass_fd(int socket, int *fd, bool sending) {
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control = {.header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
	struct msghdr message = {.msg_iov = &(struct iovec){(char[1]){0}, 1},
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sending && *fd < 0 ? 0 : sizeof(control)};

	memcpy(control.room + CMSG_LEN(0), fd, sizeof(*fd));
	if ((sending ? sendmsg(socket, &message, MSG_NOSIGNAL) : recvmsg(socket, &message, 0)) != 1)
		return false;
	memcpy(fd, control.room + CMSG_LEN(0), sizeof(*fd));
	return true;
}

/* Submits a long job for each hitch that comes, and answers with its fence. */
static _Noreturn void run_other(int socket, const char *device,
				struct workload_settings *settings) {
	static struct client client;
	struct hitch hitch;
	int fd = -1;

	(void)prctl(PR_SET_NAME, "sample-hog");
	client_open(&client, device, settings);
	double light_ms = time_lighting(&client, settings);

	while (pass_fd(socket, &fd, true) && read(socket, &hitch, sizeof(hitch)) == sizeof(hitch)) {
		settings->more_light = hitch.length_ms / light_ms - 1;
		commands_record_lighting(settings, hitch.cause == HITCH_FENCE, 0, &client.commands);

		struct amdgpu_cs_fence fence = client_submit(&client, 0);
		check(amdgpu_cs_fence_to_handle(client.device, &fence,
						AMDGPU_FENCE_TO_HANDLE_GET_SYNC_FILE_FD,
						(uint32_t *)&fd),
		      "export a fence");
	}
	_exit(EXIT_SUCCESS);
}

static int await_other(const struct hitches *hitches) {
	int fd = -1;

	if (!pass_fd(hitches->other, &fd, false))
		errx(EXIT_FAILURE, "the other process has failed");
	return fd;
}

void hitches_fork(struct hitches *hitches, const char *device, struct workload_settings *settings) {
	int ends[2];
	pid_t pid;

	if (!has_cause(hitches, HITCH_OTHER) && !has_cause(hitches, HITCH_FENCE))
		return;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0 || (pid = fork()) < 0)
		err(EXIT_FAILURE, "cannot start another process");
	(void)close(ends[pid != 0]);
	if (pid == 0)
		run_other(ends[1], device, settings);
	hitches->other = ends[0];
	(void)await_other(hitches);
}

void hitches_prepare(struct hitches *hitches, struct client *client,
		     const struct workload_settings *settings) {
	if (has_cause(hitches, HITCH_GPU))
		hitches->light_ms = time_lighting(client, settings);
}

static void involve_other(const struct hitches *hitches, const struct hitch *hitch,
			  struct client *client) {
	if (write(hitches->other, hitch, sizeof(*hitch)) < 0)
		err(EXIT_FAILURE, "cannot reach the other process");

	int fence = await_other(hitches);
	if (hitch->cause == HITCH_FENCE) {
		check(amdgpu_cs_create_syncobj(client->device, &client->dependency),
		      "make a syncobj");
		check(amdgpu_cs_syncobj_import_sync_file(client->device, client->dependency, fence),
		      "import a fence");
	}
	(void)close(fence);
}

/* The time counts from when VRAM is full. */
static void overfill_vram(struct client *client, double length_ms) {
	amdgpu_bo_handle pieces[2 * PIECES];
	struct amdgpu_heap_info vram;
	long long until_ns = 0;
	size_t count = 0;

	check(amdgpu_query_heap_info(client->device, AMDGPU_GEM_DOMAIN_VRAM, 0, &vram),
	      "query VRAM");
	for (size_t made = 0; until_ns == 0 || now_ns() < until_ns; made++) {
		struct amdgpu_bo_alloc_request request = {.alloc_size = vram.heap_size / PIECES,
							  .preferred_heap = AMDGPU_GEM_DOMAIN_VRAM};
		size_t place = made % (2 * (size_t)PIECES);

		if (made == PIECES)
			until_ns = now_ns() + (long long)(length_ms * 1e6);
		if (place < count)
			(void)amdgpu_bo_free(pieces[place]);
		check(amdgpu_bo_alloc(client->device, &request, &pieces[place]), "allocate VRAM");
		count += place == count;
	}
	while (count > 0)
		(void)amdgpu_bo_free(pieces[--count]);
}

static void *compute_until(void *until_ns) {
	while (now_ns() < *(long long *)until_ns)
		;
	return NULL;
}

/* The threads inherit its one CPU, if it is to starve. */
static void start_rivals(long long until_ns, size_t count, bool starves) {
	cpu_set_t before, one;
	pthread_t rivals[RIVALS];

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_getaffinity(0, sizeof(before), &before) < 0 ||
	    (starves && sched_setaffinity(0, sizeof(one), &one) < 0))
		err(EXIT_FAILURE, "cannot choose a CPU");
	for (size_t i = 0; i < count; i++) {
		check(-pthread_create(&rivals[i], NULL, compute_until, &until_ns),
		      "start a thread");
		(void)pthread_setname_np(rivals[i], "sample-loader");
	}
	if (starves)
		compute_until(&until_ns);
	for (size_t i = 0; i < count; i++)
		(void)pthread_join(rivals[i], NULL);
	(void)sched_setaffinity(0, sizeof(before), &before);
}

bool hitches_begin_frame(struct hitches *hitches, long long elapsed_ns, struct client *client,
			 struct workload_settings *settings) {
	struct hitch *hitch = hitches->list, *end = hitch + hitches->count;

	settings->more_light = 0;
	while (hitch < end && (hitch->over || hitch->at_ms * 1e6 > (double)elapsed_ns))
		hitch++;
	if (hitch == end)
		return false;
	hitch->over = true;

	long long until_ns = now_ns() + (long long)(hitch->length_ms * 1e6);
	if (hitch->cause == HITCH_GPU)
		settings->more_light = hitch->length_ms / hitches->light_ms;
	else if (hitch->cause == HITCH_OTHER || hitch->cause == HITCH_FENCE)
		involve_other(hitches, hitch, client);
	else if (hitch->cause == HITCH_EVICT)
		overfill_vram(client, hitch->length_ms);
	else if (hitch->cause == HITCH_RUNNING)
		compute_until(&until_ns);
	else
		start_rivals(until_ns, hitch->cause == HITCH_STARVED ? RIVALS : 1,
			     hitch->cause == HITCH_STARVED);
	return true;
}
