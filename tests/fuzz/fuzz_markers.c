/* SPDX-License-Identifier: MIT */
/* Any dwords as markers. Each five bytes are one token: the first says which, and on which queue.
 */
#include <err.h>

#include "tests/support/made_capture.h"
#include "tests/support/plain_decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t make_token(uint64_t choice, uint64_t value) {
	uint64_t queue = (choice >> 1 & 1) * 4;

	switch (choice >> 2 & 15) {
	case 12: /* A launch. */
		return 0x71 | queue << 14 | (1 + (choice & 1)) << 18 | value << 20;
	case 13: /* A wave's start, and its end. */
		return 0x0c | (value & 0xfffc0060) | UINT64_C(0xf5) << 32;
	case 14: /* A shader's register. */
		return 0x19 | queue << 7 | (0x2c00 + (value >> 22)) << 16 | value << 32;
	case 15: /* Time, or lost packets. */
		return 0x01 | (choice & 1) << 8 | value << 12;
	default:
		return 0x19 | queue << 7 | (REG_USERDATA_2 + (choice & 1)) << 16 | value << 32;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	struct model_options options = {.max_events = size % 5 == 1 ? 2 : 0, .tuning.threads = 1};
	size_t count = size / 5;
	_cleanup_free_ uint64_t *tokens = calloc(count + 1, sizeof(*tokens));
	_cleanup_free_ char *file = NULL;
	_cleanup_(model_freep) struct model *model = NULL;

	if (!tokens)
		abort();
	for (size_t i = 0; i < count; i++)
		tokens[i] = make_token(data[5 * i], rgp_load_u32(data + 5 * i + 1));
	file = made_capture(size % 5 == 2 ? RGP_API_HIP : RGP_API_VULKAN, tokens,
			    count * sizeof(*tokens), &size);
	if (model_from_memory(file, size, NULL, &options, &model, NULL) < 0)
		abort();
	for (uint32_t i = 0; i < MIN(model->n_labels, 256); i++)
		free(model_label_path(model, i));

	const char *difference = plain_check_model(model);
	if (difference) {
		warnx("the model is wrong in %s", difference);
		abort();
	}
	return 0;
}
