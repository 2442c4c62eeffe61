/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/client/collector.h"
#include "cli/client/mesa.h"
#include "trace/model/result.h"

/* Copies a driver's capture to `fd` with the result that the daemon would have given, and gives
 * that too. `result` is zeroed before, and is the caller's to release in any case. */
int import_capture(const struct collected *file, const struct mesa_tracing *tracing, int fd,
		   struct result *result, json_object **ret_json, struct error *error);
