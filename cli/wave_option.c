/* SPDX-License-Identifier: MIT */
#include "cli/wave_option.h"

#include <getopt.h>

#include "common/util/units.h"

int option_wave(struct wave_choice *ret) {
	static const char *const names[] = {
		[WAVE_TYPICAL] = "typical", [WAVE_SLOWEST] = "slowest", [WAVE_ALL] = "all"};

	for (ret->kind = 0; ret->kind < ELEMENTSOF(names); ret->kind++)
		if (strcasecmp(optarg, names[ret->kind]) == 0)
			return EXIT_DONE;
	if (parse_count(optarg, INT64_MAX, &ret->number, NULL) < 0)
		return cli_usage("--wave takes typical, slowest, all or a number, not '%s'",
				 optarg);
	return EXIT_DONE;
}
