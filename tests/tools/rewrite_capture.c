/* SPDX-License-Identifier: MIT */
/* rewrite_capture IN OUT [device.json]
 *
 * Reads a capture, prints its damage and its shaders as JSON, and writes it again. With a device,
 * it writes IN's streams as the service would on that GPU. */

#include <fcntl.h>
#include <inttypes.h>

#include "common/util/io.h"
#include "common/util/json.h"
#include "rgp/code.h"
#include "rgp/describe.h"
#include "rgp/read.h"
#include "rgp/write.h"
#include "tests/support/device_json.h"

static void print_capture(const struct rgp_capture *capture, const struct rgp_code *code) {
	_cleanup_json_ json_object *json = json_object_new_object();
	json_object *problems = json_set_array(json, "problems");
	json_object *shaders = json_set_array(json, "shaders");

	for (size_t i = 0; i < capture->n_problems; i++)
		json_set_stringf(problems, NULL, "%s at %" PRIu64 ": %s",
				 capture->problems[i].chunk, capture->problems[i].offset,
				 capture->problems[i].reason);
	json_set_u64(json, "unreadable", code->n_unreadable);
	for (size_t i = 0; i < code->n_shaders; i++) {
		const struct rgp_shader *shader = &code->shaders[i];
		json_object *item = json_set_object(shaders, NULL);

		json_set_string(item, "stage", rgp_stage_name(shader->stage));
		json_set_string(item, "name", shader->name);
		json_set_string(item, "target", shader->target);
		json_set_u64(item, "id", shader->id);
		json_set_u64(item, "address", shader->address);
		json_set_u64(item, "api_hash", shader->api_hash);
		json_set_u64(item, "size", shader->size);
		json_set_u64(item, "extent",
			     rgp_shader_extent(shader->level, shader->code, shader->size));
		json_set_u64(item, "vgprs", shader->resources.vgprs);
		json_set_u64(item, "lds_bytes", shader->resources.lds_bytes);
	}
	(void)puts(json_text(json));
}

static int write_described(int fd, const struct rgp_capture *from, const char *device,
			   struct error *error) {
	_cleanup_(rgp_capture_freep) struct rgp_capture *capture = rgp_capture_new();
	struct chip chip;

	int r = capture ? device_json_load(device, &chip, error) : error_oom(error);
	if (r < 0)
		return r;
	rgp_describe_host(capture);
	rgp_describe_chip(capture, &chip, from->asic.trace_shader_hz, from->asic.trace_memory_hz);
	for (size_t i = 0; i < from->n_streams; i++) {
		const struct rgp_stream *stream = &from->streams[i];

		if (rgp_describe_stream(capture, stream->engine, stream->unit,
					from->api.instruction_filter >> stream->engine & 1,
					stream->data, stream->size) < 0)
			return error_oom(error);
	}
	return rgp_write(fd, capture, NULL, NULL, error);
}

static int rewrite(char **argv, struct error *error) {
	_cleanup_free_ char *data = NULL;
	_cleanup_(rgp_capture_freep) struct rgp_capture *capture = NULL;
	_cleanup_(rgp_code_freep) struct rgp_code *code = NULL;
	size_t size;

	int r = read_file_at(AT_FDCWD, argv[1], GIB, &data, &size);
	if (r < 0)
		return error_errno(error, r, "%s", argv[1]);
	r = rgp_read(data, size, &capture, error);
	if (r < 0)
		return r;
	r = rgp_code_load(capture, &code, error);
	if (r < 0)
		return r;
	print_capture(capture, code);

	_cleanup_close_ int fd = open(argv[2], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (fd < 0)
		return error_errno(error, -errno, "%s", argv[2]);
	return argv[3] ? write_described(fd, capture, argv[3], error)
		       : rgp_write(fd, capture, NULL, NULL, error);
}

int main(int argc, char **argv) {
	struct error error = {"usage: rewrite_capture IN OUT [device.json]"};

	if (argc >= 3 && rewrite(argv, &error) >= 0)
		return EXIT_SUCCESS;
	(void)fprintf(stderr, "%s\n", error.message);
	return EXIT_FAILURE;
}
