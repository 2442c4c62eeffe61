/* SPDX-License-Identifier: MIT */
/* A request's options, and the configuration file. A line is an option: a byte for the key, one for
 * the type, and the value. */

#include "common/util/text.h"
#include "daemon/failure.h"
#include "daemon/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_refusal(int r, const struct error *error) {
	if ((r != FAILURE_INVALID && r != FAILURE_LIMIT) || error->message[0] == '\0')
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	_cleanup_free_ char *text = strndup((const char *)data, size);
	struct error error = {0};
	struct request request;
	struct config config;
	char *line;
	int r;

	if (config_parse((const char *)data, size, &config, &error) < 0 &&
	    config_parse("", 0, &config, &error) < 0)
		abort();
	request_begin(&request, &config);

	for (char *rest = text; (line = strsep(&rest, "\n"));) {
		if (strlen(line) < 2)
			continue;

		struct option_value value = {(uint8_t)line[1] % (VALUE_DESCRIPTOR + 1),
					     strtoll(line + 2, NULL, 10), line + 2};

		r = request_set(&request, FOR_CAPTURE,
				request_options[(uint8_t)line[0] % n_request_options].key, &value,
				&error);
		if (r < 0) {
			check_refusal(r, &error);
			return 0;
		}
	}

	r = request_finish(&request, &config, &error);
	if (r < 0)
		check_refusal(r, &error);
	else if (request.duration == 0 || request.duration > config.limits.duration ||
		 request.buffer_size > config.limits.buffer_size)
		abort();
	return 0;
}
