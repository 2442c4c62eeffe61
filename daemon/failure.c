/* SPDX-License-Identifier: MIT */
#include "daemon/failure.h"

#define STANDARD "org.freedesktop.DBus.Error."
#define OURS "org.sqttd.Tracer1.Error."

const char *failure_name(int code) {
	switch (code) {
	case FAILURE_INVALID:
		return STANDARD "InvalidArgs";
	case FAILURE_DENIED:
		return STANDARD "AccessDenied";
	case FAILURE_NEEDS_PROMPT:
		return STANDARD "InteractiveAuthorizationRequired";
	case FAILURE_LIMIT:
		return STANDARD "LimitsExceeded";
	case FAILURE_NO_GPU:
		return OURS "NoGpu";
	case FAILURE_NO_PROCESS:
		return OURS "NoSuchProcess";
	case FAILURE_AMBIGUOUS:
		return OURS "Ambiguous";
	case FAILURE_IDLE:
		return OURS "Idle";
	case FAILURE_BUSY:
		return OURS "Busy";
	case FAILURE_UNSUPPORTED:
		return OURS "Unsupported";
	case FAILURE_CANCELLED:
		return OURS "Cancelled";
	default:
		return OURS "Failed";
	}
}
