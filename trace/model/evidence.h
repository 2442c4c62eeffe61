/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/model.h"

/* Adds to a built model's verdict what its waves show: a buffer with old data, and, unless the
 * service has judged the capture from the hardware's registers, an overflow. Fails only with
 * -ENOMEM. */
int evidence_judge(struct model *model);
