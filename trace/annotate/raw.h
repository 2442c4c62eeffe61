/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/verdict.h"

/* For a capture that gets no annotation: rgp_write() and verdict_judge() at the same time, since
 * the first keeps only one processor busy. */
int raw_write_and_judge(int fd, const struct rgp_capture *capture, struct verdict *verdict,
			struct stream_summary *summaries, uint64_t *ret_size, struct error *error);
