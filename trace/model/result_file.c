/* SPDX-License-Identifier: MIT */
#include "trace/model/model.h"
