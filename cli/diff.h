/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/input.h"
#include "trace/compare/compare.h"

/* What `view` shares with `diff`. Each function gives an exit code, and has printed why. */

#define DIFF_DEFAULTS                                                                              \
	{ .threshold = 0.1, .min_share = 0.01, .min_paired = 0.8 }

/* The value of --pair, which is split in place. */
int diff_parse_pair(char *text, struct compare_override *ret);
/* A trace of the whole GPU is searched for the program that another file was attached to. */
int diff_follow_target(struct input *inputs, const struct arguments *arguments);
