/* SPDX-License-Identifier: MIT */
#pragma once

/* A capture's result, as org.sqttd.Tracer1(5) describes it. */

#include "daemon/worker/capture/capture.h"

/* Completes the verdict on the way. */
int report_capture(struct capture *capture, json_object *answer, struct error *error);

/* The members that name a GPU. */
void report_gpu(const struct gpu *gpu, json_object *object);

/* As much of a result as a model of one try needs. Fails only with -ENOMEM. */
int report_attempt(struct capture *capture, const struct attempt *attempt, json_object *json);
