/* SPDX-License-Identifier: MIT */
#include "sim/util.h"

#include <ctype.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

void *must(void *allocated) {
	if (!allocated) {
		say(0, "out of memory");
		abort();
	}
	return allocated;
}

char *format(const char *text, ...) {
	va_list arguments;
	char *result;

	va_start(arguments, text);
	if (vasprintf(&result, text, arguments) < 0)
		result = NULL;
	va_end(arguments);
	return must(result);
}

int say(int error, const char *text, ...) {
	char line[1024];
	va_list arguments;

	va_start(arguments, text);
	vsnprintf(line, sizeof(line), text, arguments);
	va_end(arguments);
	for (char *c = line; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = '?';
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
	return error;
}

uint64_t now_ns(void) {
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

int parse_number(const char *text, unsigned max, unsigned *ret_number) {
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || number > max)
		return -EINVAL;
	*ret_number = number;
	return 0;
}

int find_name(const char *const *names, size_t n_names, const char *name) {
	for (size_t i = 0; i < n_names; i++)
		if (names[i] && streq(names[i], name))
			return (int)i;
	return -EINVAL;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *walk) {
	(void)remove(path);
	return 0;
}

void remove_tree(const char *path) {
	(void)nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

int listen_at(const char *directory, const char *name, int type, mode_t mode) {
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int fd, r;

	if (snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", directory, name) >=
	    (int)sizeof(address.sun_path))
		return say(-ENAMETOOLONG, "the path %s is too long for a socket", directory);
	fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return say(-errno, "cannot create a socket: %m");
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
	    chmod(address.sun_path, mode) == 0 && listen(fd, SOMAXCONN) == 0)
		return fd;
	r = say(-errno, "cannot listen at %s: %m", address.sun_path);
	close(fd);
	return r;
}

uint32_t table_add(struct table *table, void *item) {
	uint32_t index = 0;

	while (index < table->size && table->slots[index])
		index++;
	if (index == table->size)
		table->slots = must(reallocarray(table->slots, ++table->size, sizeof(void *)));
	table->slots[index] = item;
	return index + 1;
}

void *table_get(const struct table *table, uint32_t id) {
	return id >= 1 && id <= table->size ? table->slots[id - 1] : NULL;
}

void *table_take(struct table *table, uint32_t id) {
	void *item = table_get(table, id);

	if (item)
		table->slots[id - 1] = NULL;
	return item;
}

uint32_t table_next(const struct table *table, uint32_t id) {
	while (++id <= table->size)
		if (table->slots[id - 1])
			return id;
	return 0;
}

int process_status_read(pid_t pid, struct process_status *ret_status) {
	enum {
		FIELD_STATE = 3,
		FIELD_PARENT = 4,
		FIELD_EXIT_CODE = 52
	};
	_cleanup_free_ char *path = format("/proc/%d/stat", pid);
	struct process_status status = {};
	char line[2048] = "", *name, *rest, *field;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size;

	if (fd < 0)
		return -ESRCH;
	size = read(fd, line, sizeof(line) - 1);
	close(fd);
	name = strchr(line, '(');
	rest = strrchr(line, ')');
	if (size <= 0 || !name || !rest)
		return -ESRCH;

	*rest++ = '\0';
	snprintf(status.name, sizeof(status.name), "%s", name + 1);
	for (int i = FIELD_STATE; (field = strtok_r(NULL, " ", &rest)); i++)
		if (i == FIELD_PARENT)
			status.parent = atoi(field);
		else if (i == FIELD_EXIT_CODE)
			status.exit_status = atoi(field);
	*ret_status = status;
	return 0;
}
