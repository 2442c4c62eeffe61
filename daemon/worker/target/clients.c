/* SPDX-License-Identifier: MIT */
#include <dirent.h>
#include <fcntl.h>

#include "common/compositor.h"
#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/worker/target/clients.h"

/* amdgpu's has some 40 short lines. */
#define MAX_FDINFO_SIZE (16 * KIB)

static bool is_compositor(const struct process *process) {
	return is_compositor_name(process->comm) || is_compositor_name(process->name);
}

static uint64_t read_bytes(const char *text, const char *key) {
	char *unit;
	uint64_t value = strtoull(process_field(text, key) ?: "0", &unit, 10);

	return value * (startswith(unit, " KiB") ? KIB : startswith(unit, " MiB") ? MIB : 1);
}

static int parse_fdinfo(int fd, struct client_fdinfo *ret) {
	struct client_fdinfo fdinfo = {0};
	char text[MAX_FDINFO_SIZE];
	ssize_t size = pread(fd, text, sizeof(text) - 1, 0);
	const char *device;

	if (size < 0)
		return -errno;
	text[size] = '\0';
	device = process_field(text, "drm-pdev");
	if (!device || !startswith(process_field(text, "drm-driver") ?: "", "amdgpu\n"))
		return -ENODEV;

	(void)snprintf(fdinfo.gpu.text, sizeof(fdinfo.gpu.text), "%.*s", (int)strcspn(device, "\n"),
		       device);
	fdinfo.id = process_number(text, "drm-client-id", 10);
	fdinfo.gfx_ns = process_number(text, "drm-engine-gfx", 10);
	fdinfo.compute_ns = process_number(text, "drm-engine-compute", 10);
	fdinfo.vram_bytes =
		read_bytes(text, "drm-memory-vram") ?: read_bytes(text, "drm-resident-vram");
	*ret = fdinfo;
	return 0;
}

static int open_fdinfo(pid_t pid, int fd) {
	int fdinfo = open(process_path(pid, "fdinfo/%d", fd).text, O_RDONLY | O_CLOEXEC);

	return fdinfo < 0 ? -errno : fdinfo;
}

int client_fdinfo_read(pid_t pid, int fd, struct client_fdinfo *ret) {
	_cleanup_close_ int fdinfo = open_fdinfo(pid, fd);

	return fdinfo < 0 ? fdinfo : parse_fdinfo(fdinfo, ret);
}

bool clients_share_file(const struct client *a, const struct client *b) {
	return a->fdinfo.id == b->fdinfo.id && streq(a->fdinfo.gpu.text, b->fdinfo.gpu.text);
}

/* Gives -1 at the end. */
static int next_number(DIR *directory) {
	const struct dirent *entry;

	while ((entry = readdir(directory)))
		if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
			return (int)strtol(entry->d_name, NULL, 10);
	return -1;
}

static int add_file(struct clients *clients, size_t first, pid_t pid, int fd) {
	struct client client = {.fd = fd, .open_fdinfo = -EBADF};

	if (client_fdinfo_read(pid, fd, &client.fdinfo) < 0)
		return 0;
	client.first_read_ns = now_ns(CLOCK_MONOTONIC);
	client.first_gfx_ns = client.fdinfo.gfx_ns;
	client.first_compute_ns = client.fdinfo.compute_ns;
	for (size_t i = first; i < clients->count; i++)
		if (clients_share_file(&clients->list[i], &client))
			return 0;
	if (!ARRAY_GROW(clients->list, clients->capacity, clients->count + 1))
		return -ENOMEM;
	clients->list[clients->count++] = client;
	return 0;
}

static int scan_process(struct clients *clients, pid_t pid) {
	_cleanup_(closedirp) DIR *directory = opendir(process_path(pid, "fd").text);
	size_t first = clients->count;
	struct process process;
	bool rocm = false;
	int fd, r;

	if (!directory)
		return -errno;
	while ((fd = next_number(directory)) >= 0) {
		/* The link serves only as a filter, since its path may be a container's. */
		char link[128] = "";

		if (readlink(process_path(pid, "fd/%d", fd).text, link, sizeof(link) - 1) < 0)
			continue;
		rocm |= streq(link, "/dev/kfd");
		r = strstr(link, "/dri/") ? add_file(clients, first, pid, fd) : 0;
		if (r < 0)
			return r;
	}
	if (clients->count == first)
		return 0;

	r = process_describe(pid, &process);
	/* Our own workers do not count. */
	if (r < 0 || process.parent == getppid()) {
		clients->count = first;
		return r;
	}
	for (size_t i = first; i < clients->count; i++) {
		clients->list[i].process = process;
		clients->list[i].compositor = is_compositor(&process);
		clients->list[i].rocm = rocm;
	}
	return 0;
}

/* systemd and logind keep copies of a compositor's file. */
static void mark_copies(struct clients *clients) {
	for (size_t i = 0; i < clients->count; i++)
		for (size_t j = 0; j < clients->count && is_compositor(&clients->list[i].process);
		     j++)
			clients->list[j].compositor |=
				clients_share_file(&clients->list[i], &clients->list[j]);
}

int clients_scan(struct clients *clients, pid_t pid, struct error *error) {
	_cleanup_(closedirp) DIR *directory = NULL;
	int r;

	if (pid > 0) {
		r = scan_process(clients, pid);
		return r < 0 ? error_errno(error, r, "cannot look into process %d", pid) : 0;
	}

	directory = opendir("/proc");
	if (!directory)
		return error_errno(error, -errno, "cannot list the processes");
	while ((pid = next_number(directory)) >= 0)
		if (scan_process(clients, pid) == -ENOMEM)
			return error_oom(error);
	mark_copies(clients);
	return 0;
}

/* The kernel's sums can step back when a context is freed. */
static double share(uint64_t before, uint64_t after, uint64_t elapsed) {
	return after > before ? MIN((double)(after - before) / (double)elapsed, 1.0) : 0;
}

static int compare_load(const void *left, const void *right) {
	const struct client *a = left, *b = right;

	return CMP(b->gfx + b->compute, a->gfx + a->compute)
		       ?: CMP(a->process.pid, b->process.pid) ?: CMP(a->fd, b->fd);
}

int clients_keep_open(struct clients *clients) {
	FOREACH_ARRAY (client, clients->list, clients->count) {
		client->open_fdinfo = open_fdinfo(client->process.pid, client->fd);
		if (client->open_fdinfo < 0 && client->open_fdinfo != -ENOENT) {
			int r = client->open_fdinfo;

			/* Descriptors may have run out, and measuring by name needs one. */
			FOREACH_ARRAY (other, clients->list, clients->count)
				other->open_fdinfo = safe_close(other->open_fdinfo);
			return r;
		}
	}
	return 0;
}

void clients_measure(struct clients *clients) {
	FOREACH_ARRAY (client, clients->list, clients->count) {
		struct client_fdinfo now = {0};
		int r = client->open_fdinfo >= 0
				? parse_fdinfo(client->open_fdinfo, &now)
				: client_fdinfo_read(client->process.pid, client->fd, &now);
		uint64_t elapsed = now_ns(CLOCK_MONOTONIC) - client->first_read_ns;

		client->gfx = client->compute = 0;
		if (r < 0 || now.id != client->fdinfo.id)
			continue;
		client->fdinfo = now;
		client->gfx = share(client->first_gfx_ns, now.gfx_ns, elapsed);
		client->compute = share(client->first_compute_ns, now.compute_ns, elapsed);
	}
	ARRAY_SORT(clients->list, clients->count, compare_load);
}

void clients_done(struct clients *clients) {
	FOREACH_ARRAY (client, clients->list, clients->count)
		safe_close(client->open_fdinfo);
	free(clients->list);
	*clients = (struct clients){0};
}
