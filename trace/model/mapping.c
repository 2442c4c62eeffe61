/* SPDX-License-Identifier: MIT */
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/util/io.h"
#include "common/util/units.h"
#include "trace/model/mapping.h"

/* Files are mapped, whatever their size. This is for what has to be held in memory. */
#define MAX_PIPED_BYTES (4 * GIB)

int mapping_load(struct model_storage *storage, int fd, const void **ret, size_t *ret_size,
		 struct error *error) {
	struct stat status;
	char *buffer;

	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
		void *mapping = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

		if (mapping != MAP_FAILED) {
			*ret = storage->mapping = mapping;
			*ret_size = storage->mapping_size = status.st_size;
			return 0;
		}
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
