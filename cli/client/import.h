/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/client/collector.h"
#include "cli/client/mesa.h"
#include "common/util/json.h"

/* Copies a driver's capture to `fd`, and makes the result that the daemon would have given. */
int import_capture(const struct collected *file, const struct mesa_tracing *tracing, int fd,
		   json_object **ret_result, struct error *error);
