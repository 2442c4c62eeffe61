/* SPDX-License-Identifier: MIT */
/* Any bytes as the tokens of any generation: the fast decoder must agree with the plain one. */
#include <err.h>

#include "tests/support/plain_decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	static const enum gfx_level levels[] = {GFX9, GFX10, GFX11, GFX12};

	if (size < sizeof(uint64_t))
		return 0;

	/* The last bytes also choose the way of reading, so that real streams serve as they are. */
	uint64_t choice = rgp_load_u64(data + size - sizeof(choice));
	struct scan_tuning tuning = {.threads = 1,
				     .block_bytes = choice & 4 ? choice >> 3 & 0x1fff : 2 * KIB,
				     .path = SCAN_PLAIN +
					     (choice >> 16) % (SCAN_PATHS - SCAN_PLAIN)};
	const char *difference =
		plain_check_tokens(data, size, levels[choice & 3], choice >> 32, tuning);

	if (difference) {
		warnx("the decoders differ in %s", difference);
		abort();
	}
	return 0;
}
