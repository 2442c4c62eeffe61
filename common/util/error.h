/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/macro.h"

/* Why something failed, in words for the user. Library code fills it in and stays quiet. */
struct error {
	char message[1024];
};

/* Sets the message, if there is a place for it. */
void error_format(struct error *error, const char *format, ...) _printf_(2, 3);

/* The same, followed by ": " and the text of the negative errno `code`. */
void error_format_errno(struct error *error, int code, const char *format, ...) _printf_(3, 4);

/* Both set the message and evaluate to `code`, a negative errno, for use in a return statement. */
#define error_set(error, code, ...)                                                                \
	({                                                                                         \
		int code_ = (code);                                                                \
		error_format(error, __VA_ARGS__);                                                  \
		code_ < 0 ? code_ : -EIO;                                                          \
	})
#define error_errno(error, code, ...)                                                              \
	({                                                                                         \
		int code_ = (code);                                                                \
		error_format_errno(error, code_, __VA_ARGS__);                                     \
		code_ < 0 ? code_ : -EIO;                                                          \
	})
#define error_oom(error) error_set(error, -ENOMEM, "out of memory")
