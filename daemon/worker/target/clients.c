/* SPDX-License-Identifier: MIT */
#include <dirent.h>
#include <fcntl.h>

#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/worker/target/clients.h"

/* By comm, which the kernel cuts to 15 bytes. */
static const char *const compositors[] = {
	"X",         "Xorg",         "Xwayland",    "Hyprland", "budgie-wm",      "cage",
	"cinnamon",  "compiz",       "cosmic-comp", "dwl",      "enlightenment",  "gala",
	"gamescope", "gamescope-wl", "gnome-shell", "kwin",     "kwin_wayland",   "kwin_x11",
	"labwc",     "mangoapp",     "marco",       "muffin",   "mutter",         "niri",
	"phoc",      "picom",        "plasmashell", "river",    "steamwebhelper", "sway",
	"wayfire",   "weston",       "xfwm4",
};

static bool is_compositor(const struct process *process) {
	for (size_t i = 0; i < ELEMENTSOF(compositors); i++)
		if (streq(process->comm, compositors[i]) || streq(process->name, compositors[i]))
			return true;
	return false;
}

static uint64_t read_bytes(const char *text, const char *key) {
	char *unit;
	uint64_t value = strtoull(process_field(text, key) ?: "0", &unit, 10);

	return value * (startswith(unit, " KiB") ? KIB : startswith(unit, " MiB") ? MIB : 1);
}

int client_fdinfo_read(pid_t pid, int fd, struct client_fdinfo *ret) {
	_cleanup_free_ char *text = NULL;
	struct client_fdinfo fdinfo = {0};
	const char *device;
	int r;

	r = read_file_at(AT_FDCWD, process_path(pid, "fdinfo/%d", fd).text, 64 * KIB, &text, NULL);
	if (r < 0)
		return r;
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

bool clients_share_file(const struct client *a, const struct client *b) {
	return a->fdinfo.id == b->fdinfo.id && streq(a->fdinfo.gpu.text, b->fdinfo.gpu.text);
}

/* -1 at the end. */
static int next_number(DIR *directory) {
	const struct dirent *entry;

	while ((entry = readdir(directory)))
		if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
			return (int)strtol(entry->d_name, NULL, 10);
	return -1;
}

static int add_file(struct clients *clients, size_t first, pid_t pid, int fd) {
	struct client client = {.fd = fd};

	if (client_fdinfo_read(pid, fd, &client.fdinfo) < 0)
		return 0;
	client.read_ns = now_ns(CLOCK_MONOTONIC);
	for (size_t i = first; i < clients->count; i++)
		if (clients_share_file(&clients->list[i], &client))
			return 0;
	if (!ARRAY_RESERVE(clients->list, clients->count + 1))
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
		/* Only as a filter: the path is the process's own, and may be a container's. */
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
	/* Workers are no clients. */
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

void clients_measure(struct clients *clients) {
	for (size_t i = 0; i < clients->count; i++) {
		struct client *client = &clients->list[i];
		struct client_fdinfo now;

		client->gfx = client->compute = 0;
		if (client_fdinfo_read(client->process.pid, client->fd, &now) < 0 ||
		    now.id != client->fdinfo.id)
			continue;

		uint64_t elapsed = now_ns(CLOCK_MONOTONIC) - client->read_ns;

		client->gfx = share(client->fdinfo.gfx_ns, now.gfx_ns, elapsed);
		client->compute = share(client->fdinfo.compute_ns, now.compute_ns, elapsed);
	}
	ARRAY_SORT(clients->list, clients->count, compare_load);
}

void clients_done(struct clients *clients) {
	free(clients->list);
	*clients = (struct clients){0};
}
