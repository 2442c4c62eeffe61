/* SPDX-License-Identifier: MIT */
#pragma once

/* The failures that callers can tell apart. They lie beyond the errno values, so that no answer of
 * the kernel's can pass for one; any plain negative errno is reported as Failed. */
enum failure {
	FAILURE_INVALID = -5000,
	FAILURE_DENIED,
	FAILURE_NEEDS_PROMPT,
	FAILURE_LIMIT,
	FAILURE_NO_GPU,
	FAILURE_NO_PROCESS,
	FAILURE_AMBIGUOUS,
	FAILURE_IDLE,
	FAILURE_BUSY,
	FAILURE_UNSUPPORTED,
	FAILURE_CANCELLED,
};

/* The name of the bus error. */
const char *failure_name(int code);
