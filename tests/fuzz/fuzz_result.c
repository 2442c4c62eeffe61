/* SPDX-License-Identifier: MIT */
/* Any text as the result beside a capture. Bytes that are no JSON are laid over a sound result. */
#include <err.h>

#include "tests/support/made_capture.h"
#include "tests/support/plain_decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char sound[] =
	"{\"schema\":1,\"verdict\":\"lossy\",\"notes\":[\"a note\"],"
	"\"faults\":[{\"cause\":\"overflow\",\"where\":\"engine "
	"0\",\"engine\":0,\"needed_bytes\":9}],"
	"\"target\":{\"pid\":1000000000000,\"name\":\"game\"},\"settings\":{\"instructions\":true},"
	"\"clocks\":{\"mode\":\"peak\"},"
	"\"window\":{\"start_ns\":1000000,\"boottime_offset_ns\":1000000000000000000 },"
	"\"disturbed\":[{\"start_ns\":1000000,\"end_ns\":1000005,\"cause\":\"stop\"},"
	"{\"start_ns\":1000000000000000000 ,\"end_ns\":10000000000000000000}]}";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	/* A dispatch, and a wave's start and end. */
	static const uint64_t tokens[] = {0x180071, 0xf58118000c};
	_cleanup_json_ json_object *result = NULL;
	_cleanup_free_ char *file = NULL;
	_cleanup_(model_freep) struct model *model = NULL;
	char text[sizeof(sound)];

	memcpy(text, sound, sizeof(text));
	for (size_t i = 0; i + 3 <= size; i += 3)
		text[rgp_load_u16(data + i) % (sizeof(text) - 1)] = (char)data[i + 2];
	if (json_parse((const char *)data, size, &result, NULL) < 0 &&
	    json_parse(text, sizeof(text) - 1, &result, NULL) < 0)
		return 0;

	file = made_capture(RGP_API_VULKAN, tokens, sizeof(tokens), &size);
	if (model_from_memory(file, size, result, NULL, &model, NULL) < 0 ||
	    model->verdict.waves != 1)
		abort();

	const char *difference = plain_check_model(model);
	if (difference) {
		warnx("the model is wrong in %s", difference);
		abort();
	}
	return 0;
}
