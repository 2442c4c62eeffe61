/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/json.h"
#include "export/text.h"

/* The width of the margin that holds "Verdict", for text_field() lines that stand beside it. */
#define VERDICT_MARGIN 11

/* Prints the `verdict`, `faults` and `notes` of a capture's result:
 *
 *   Verdict    truncated
 *   Fault      SE 2: the buffer filled after ...
 *   Remedy     --buffer-size 64MiB
 *   Note       ...
 */
void verdict_print(FILE *out, json_object *result);
