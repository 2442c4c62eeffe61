/* SPDX-License-Identifier: MIT */
#include "tests/support/device_json.h"

#include <fcntl.h>

#include "common/chip_json.h"
#include "common/util/io.h"

int device_json_load(const char *path, struct chip *ret, struct error *error) {
	_cleanup_json_ json_object *device = NULL;
	_cleanup_free_ char *text = NULL;
	struct chip_answers answers;
	size_t size;

	int r = read_file_at(AT_FDCWD, path, MIB, &text, &size);
	if (r < 0)
		return error_errno(error, r, "cannot read %s", path);
	r = json_parse(text, size, &device, error);
	if (r < 0)
		return r;
	r = chip_answers_from_json(device, &answers, error);
	if (r < 0)
		return r;
	return chip_init(ret, &answers, error);
}
