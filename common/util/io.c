/* SPDX-License-Identifier: MIT */
#include <fcntl.h>

#include "common/util/array.h"
#include "common/util/io.h"

static int write_loop(int fd, const char *data, size_t size, const uint64_t *offset) {
	for (size_t done = 0; done < size;) {
		ssize_t n = offset ? pwrite(fd, data + done, size - done, (off_t)(*offset + done))
				   : write(fd, data + done, size - done);
		if (n < 0 && errno == EINTR)
			continue;
		if (n <= 0)
			return n < 0 ? -errno : -EIO;
		done += (size_t)n;
	}
	return 0;
}

int write_all(int fd, const void *data, size_t size) {
	return write_loop(fd, data, size, NULL);
}

int pwrite_all(int fd, const void *data, size_t size, uint64_t offset) {
	return write_loop(fd, data, size, &offset);
}

int read_all(int fd, size_t limit, char **ret, size_t *ret_size) {
	_cleanup_free_ char *text = NULL;
	size_t size = 0, capacity = 0;

	for (;;) {
		size_t step = MAX(size, 4096);

		if (!ARRAY_GROW(text, capacity, size + step + 1))
			return -ENOMEM;
		ssize_t n = read(fd, text + size, step);
		if (n < 0 && errno == EINTR)
			continue;
		if (n < 0)
			return -errno;
		if (n == 0)
			break;
		size += (size_t)n;
		if (size > limit)
			return -EFBIG;
	}
	text[size] = '\0';
	*ret = TAKE_PTR(text);
	if (ret_size)
		*ret_size = size;
	return 0;
}

int read_file_at(int dir_fd, const char *path, size_t limit, char **ret, size_t *ret_size) {
	_cleanup_close_ int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? -errno : read_all(fd, limit, ret, ret_size);
}
