/* SPDX-License-Identifier: MIT */
#pragma once

/* Advice names only options that the request gave: others may not be the caller's to change, as
 * through a command or a client that lacks them. */

#include <stdio.h>

#include "common/request.h"

struct remedy {
	char text[256];
};

#define IF_NAMED(request, field, way) (REQUEST_NAMES(request, field) ? (way) : NULL)

/* "Use A, or B." from those ways that are not NULL, or `otherwise` if all are. */
#define REMEDY(otherwise, ...) remedy_join(otherwise, (const char *[4]){__VA_ARGS__})

static inline struct remedy remedy_join(const char *otherwise, const char *const ways[static 4]) {
	struct remedy remedy;
	size_t length = 0;

	for (size_t i = 0; i < 4 && length < sizeof(remedy.text); i++)
		if (ways[i])
			length +=
				(size_t)snprintf(remedy.text + length, sizeof(remedy.text) - length,
						 "%s%s", length > 0 ? ", or " : "Use ", ways[i]);
	if (length < sizeof(remedy.text))
		(void)snprintf(remedy.text + length, sizeof(remedy.text) - length, "%s",
			       length > 0 ? "." : otherwise);
	return remedy;
}
