/* SPDX-License-Identifier: MIT */
#include "cli/client/debug_dir.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "cli/client/doctor.h"
#include "cli/client/versions.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "common/util/units.h"

#define ARCHIVE_NAME ".archive"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static int create(const struct debug_dir *dir, const char *name) {
	int fd = openat(dir->fd, name, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);

	if (fd < 0)
		cli_warn("cannot create %s/%s: %s", dir->path, name, strerror(errno));
	return fd;
}

static FILE *create_text(const struct debug_dir *dir, const char *name) {
	int fd = create(dir, name);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file)
		(void)safe_close(fd);
	return file;
}

static void close_text(const struct debug_dir *dir, FILE *file) {
	bool failed = ferror(file);

	if (fclose(file) != 0 || failed)
		cli_warn("cannot write to %s: %s", dir->path, strerror(errno));
}

static void write_file(const struct debug_dir *dir, uint64_t number, const char *name,
		       const void *data, size_t size) {
	char numbered[128];

	(void)snprintf(numbered, sizeof(numbered), "%" PRIu64 "-%s", number, name);
	_cleanup_close_ int fd = create(dir, number ? numbered : name);
	int r = fd < 0 ? 0 : write_all(fd, data, size);
	if (r < 0)
		cli_warn("cannot write to %s: %s", dir->path, strerror(-r));
}

static bool is_empty(const char *path) {
	_cleanup_(closedirp) DIR *directory = opendir(path);

	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
			return false;
	return true;
}

static int make_directory(struct debug_dir *dir) {
	/* The raw trace tells of the program, so the user decides who may read it. */
	if (mkdir(dir->path, 0700) < 0 && errno != EEXIST)
		return cli_fail("cannot make %s: %s", dir->path, strerror(errno));
	if (!is_empty(dir->path))
		return cli_fail("%s is not empty; give --debug-dir a new directory", dir->path);
	dir->fd = open(dir->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (dir->fd < 0)
		return cli_fail("cannot open %s: %s", dir->path, strerror(errno));

	dir->archive = create(dir, ARCHIVE_NAME);
	(void)unlinkat(dir->fd, ARCHIVE_NAME, 0);
	dir->log = dir->archive < 0 ? NULL : create_text(dir, "log.txt");
	if (!dir->log) {
		dir->archive = safe_close(dir->archive);
		dir->fd = safe_close(dir->fd);
		return cli_fail("cannot use %s for --debug-dir", dir->path);
	}
	/* The machine may hang with the next line. */
	(void)setvbuf(dir->log, NULL, _IONBF, 0);
	return EXIT_DONE;
}

int debug_dir_open(struct debug_dir *dir, const char *path, struct connection *connection,
		   struct request *request) {
	connection->show_log = request->verbose;
	if (!path)
		return EXIT_DONE;

	dir->path = path;
	int code = make_directory(dir);
	if (code != EXIT_DONE)
		return code;
	cli_messages.copy = connection->log_copy = dir->log;
	dir->target = (pid_t)request->pid;
	REQUEST_SET(request, verbose, true);
	REQUEST_SET(request, debug_output, dir->archive);
	return EXIT_DONE;
}

/* Gives the size of the first file with its line "NAME SIZE", or 0 if that is malformed. A file
 * that is cut short is kept as it is. */
static size_t unpack_one(const struct debug_dir *dir, uint64_t number, const char *data,
			 size_t left) {
	char line[96], *name = line, *size_text = line;
	const char *end = memchr(data, '\n', MIN(left, sizeof(line)));
	uint64_t size;

	if (!end)
		return 0;
	(void)snprintf(line, sizeof(line), "%.*s", (int)(end - data), data);
	(void)strsep(&size_text, " ");
	if (!size_text || parse_count(size_text, UINT64_MAX, &size, NULL) < 0 || name[0] == '\0' ||
	    name[0] == '.' || name[strspn(name, NAME_CHARACTERS)] != '\0')
		return 0;

	size_t header = (size_t)(end + 1 - data);
	size = MIN(size, left - header);
	write_file(dir, number, name, data + header, size);
	return header + size;
}

static void unpack(const struct debug_dir *dir, uint64_t number) {
	off_t size = lseek(dir->archive, 0, SEEK_END);
	size_t done = 0;

	if (size <= 0)
		return;
	char *data = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, dir->archive, 0);
	if (data != MAP_FAILED) {
		for (size_t step = 1; step > 0 && done < (size_t)size; done += step)
			step = unpack_one(dir, number, data + done, (size_t)size - done);
		(void)munmap(data, (size_t)size);
	}
	if (done < (size_t)size || ftruncate(dir->archive, 0) < 0)
		cli_warn("cannot unpack all of the daemon's files into %s", dir->path);
}

void debug_dir_keep(struct debug_dir *dir, uint64_t number, json_object *answer) {
	if (dir->fd < 0)
		return;
	unpack(dir, number);
	if (!answer)
		return;

	const char *text = json_text(answer);
	write_file(dir, number, "result.json", text, strlen(text));
}

void debug_dir_finish(struct debug_dir *dir, struct connection *connection) {
	if (dir->fd < 0)
		return;

	_cleanup_json_ json_object *report = doctor_diagnose(connection);
	const char *text = json_text(report);
	FILE *out;

	write_file(dir, 0, "doctor.json", text, strlen(text));
	out = create_text(dir, "doctor.txt");
	if (out) {
		doctor_print(out, report);
		close_text(dir, out);
	}
	out = create_text(dir, "versions.txt");
	if (out) {
		versions_print(out, json_get_string(report, "version", NULL), dir->target);
		close_text(dir, out);
	}

	cli_messages.copy = connection->log_copy = NULL;
	close_text(dir, dir->log);
	cli_warn("the files for a bug report are in %s", dir->path);
	(void)safe_close(dir->archive);
	(void)safe_close(dir->fd);
	*dir = DEBUG_DIR_NONE;
}
