/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/units.h"
#include "trace/model/mapping.h"

/* Files are mapped, whatever their size. This is for what has to be held in memory. */
#define MAX_PIPED_BYTES (4 * GIB)

/* A smaller file is quicker read than mapped, and a process can have only so many mappings. */
#define SMALLEST_MAPPED (256 * KIB)
/* Traces are joined at multiples of this. As many zeros end a token that was cut. */
#define JOINT_BYTES UINT64_C(32)

/* NULL if it fails. */
static void *add_mapping(struct model_storage *storage, int fd, size_t size) {
	if (!ARRAY_GROW(storage->mappings, storage->mappings_capacity, storage->n_mappings + 1))
		return NULL;
	void *data = fd >= 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0)
			     : mmap(NULL, size, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (data == MAP_FAILED)
		return NULL;
	storage->mappings[storage->n_mappings++] = (struct model_mapping){data, size};
	return data;
}

int mapping_load(struct model_storage *storage, int fd, const void **ret, size_t *ret_size,
		 struct error *error) {
	struct stat status;
	char *buffer;

	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
		*ret = add_mapping(storage, fd, status.st_size);
		*ret_size = status.st_size;
		if (*ret)
			return 0;
	}

	int r = read_all(fd, MAX_PIPED_BYTES, &buffer, ret_size);
	if (r == -EFBIG)
		return error_set(error, r,
				 "input from a pipe is limited to %s; save it to a file first",
				 format_size(MAX_PIPED_BYTES).text);
	if (r < 0)
		return error_errno(error, r, "cannot read it");
	*ret = storage->buffer = buffer;
	return 0;
}

static int place_file(struct mapped_file *file, uint8_t *place) {
	_cleanup_close_ int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return -errno;
	file->data = place;
	if (file->size >= SMALLEST_MAPPED)
		return mmap(place, file->size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, fd, 0) == MAP_FAILED
			       ? -errno
			       : 0;
	ssize_t size = pread(fd, place, file->size, 0);
	return size < 0 ? -errno : (size_t)size < file->size ? -ENODATA : 0;
}

/* Where a file begins that comes after so many bytes. */
static size_t find_place(size_t end, const struct mapped_file *file) {
	size_t unit = file->size >= SMALLEST_MAPPED ? (size_t)getpagesize() : JOINT_BYTES;

	return end == 0 ? 0 : ALIGN_UP(end + JOINT_BYTES, unit);
}

int mapping_join(struct model_storage *storage, struct mapped_file *files, size_t count,
		 size_t *ret_size, struct error *error) {
	size_t end = 0;

	FOREACH_ARRAY (file, files, count)
		end = find_place(end, file) + file->size;
	uint8_t *data = add_mapping(storage, -EBADF, end + 1);
	if (!data)
		return error_oom(error);
	end = 0;
	FOREACH_ARRAY (file, files, count) {
		size_t place = find_place(end, file);
		int r = place_file(file, data + place);

		if (r < 0)
			return error_errno(error, r, "cannot read %s", basename(file->path));
		end = place + file->size;
	}
	*ret_size = end;
	return 0;
}
