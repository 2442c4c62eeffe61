/* SPDX-License-Identifier: MIT */
#pragma once

/* A request from the bus, checked as far as it can be without knowing the GPU. */

#include "daemon/config.h"

/* Starts from the configured defaults. */
void request_begin(struct request *request, const struct config *config);

/* These fail with FAILURE_INVALID or FAILURE_LIMIT. Finish after the last option. */
int request_set(struct request *request, enum option_use use, const char *key,
		const struct option_value *value, struct error *error);
int request_finish(struct request *request, const struct config *config, struct error *error);
int request_finish_armed(struct request *request, const struct config *config, struct error *error);
int request_finish_watch(struct request *request, const struct config *config, struct error *error);
