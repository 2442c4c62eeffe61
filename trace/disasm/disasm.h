/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/isa/disasm/disasm.h"
