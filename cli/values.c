/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "cli/values.h"

#include <getopt.h>
#include <strings.h>

#include "cli/cli.h"
#include "export/text.h"

int option_duration(const char *option, uint64_t *ret_ns) {
	struct error error;

	return parse_duration(optarg, ret_ns, &error) < 0
		       ? cli_usage("%s: %s", option, error.message)
		       : EXIT_DONE;
}

int option_size(const char *option, uint64_t *ret_bytes) {
	struct error error;

	return parse_size(optarg, ret_bytes, &error) < 0
		       ? cli_usage("%s: %s", option, error.message)
		       : EXIT_DONE;
}

static int take_count(const char *option, uint64_t max, uint64_t *ret) {
	struct error error;

	if (parse_count(optarg, max, ret, &error) < 0)
		return cli_usage("%s: %s", option, error.message);
	return *ret == 0 ? cli_usage("%s must be at least 1", option) : EXIT_DONE;
}

int option_count(const char *option, uint64_t *ret) {
	return take_count(option, INT64_MAX, ret);
}

int option_count32(const char *option, uint32_t *ret) {
	uint64_t count;

	int code = take_count(option, INT32_MAX, &count);
	if (code == EXIT_DONE)
		*ret = (uint32_t)count;
	return code;
}

int option_range(const char *option, uint64_t least, uint64_t *ret_first, uint64_t *ret_last) {
	char text[48];

	(void)snprintf(text, sizeof(text), "%s", optarg);
	char *last = text, *first = strsep(&last, "-");
	if (parse_count(first, INT32_MAX, ret_first, NULL) < 0 ||
	    parse_count(last ?: first, INT32_MAX, ret_last, NULL) < 0 || *ret_first < least ||
	    *ret_last < *ret_first)
		return cli_usage("%s: '%s' is not N or N-M, counting from %ju", option, optarg,
				 (uintmax_t)least);
	return EXIT_DONE;
}

int option_choice(const char *option, const char *const *names, size_t count, int *ret) {
	struct phrase others = {0};

	for (*ret = 0; *ret < (int)count; (*ret)++) {
		if (names[*ret] && strcasecmp(optarg, names[*ret]) == 0)
			return EXIT_DONE;
		if (names[*ret] && *ret + 1 < (int)count)
			phrase_add(&others, "%s", names[*ret]);
	}
	return cli_usage("%s: '%s' is not %s or %s", option, optarg, others.text, names[count - 1]);
}
