/* SPDX-License-Identifier: MIT */
#pragma once

#include "export/text.h"
#include "trace/model/verdict.h"

/* The width of the margin that holds "Verdict", for text_field() lines that stand beside it. */
#define VERDICT_MARGIN 11

/* Prints a verdict with its faults and notes:
 *
 *   Verdict    truncated
 *   Fault      SE 2: the buffer filled after ...
 *   Remedy     --buffer-size 64MiB
 *   Note       ...
 */
void text_verdict(FILE *out, const struct verdict *verdict);
