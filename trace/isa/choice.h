/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/isa/profile.h"

/* Which waves to follow in time. The first two are of the shader with the most exposed latency. */
enum wave_choice_kind {
	/* That with the median lifetime. */
	WAVE_TYPICAL,
	WAVE_SLOWEST,
	WAVE_ALL,
	WAVE_BY_NUMBER,
};

struct wave_choice {
	enum wave_choice_kind kind;
	uint64_t number;
};

/* A profile with the lives of those waves. It has none only if its status is not ISA_TRACED. */
int isa_profile_waves(const struct selection *selection, struct wave_choice choice,
		      struct isa_profile **ret, struct error *error);
