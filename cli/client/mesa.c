/* SPDX-License-Identifier: MIT */
#include "cli/client/mesa.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/util/text.h"

/* NULL removes the variable. */
static bool set(const char *name, const char *value) {
	return (value ? setenv(name, value, true) : unsetenv(name)) == 0;
}

static bool set_number(const char *name, uint64_t number) {
	char text[24];

	(void)snprintf(text, sizeof(text), "%" PRIu64, number);
	return set(name, number ? text : NULL);
}

static bool add_to_list(const char *name, const char *word) {
	const char *old = getenv(name) ?: "";
	char *list;

	if (asprintf(&list, "%s%s%s", old, *old ? "," : "", word) < 0)
		return false;
	bool done = set(name, list);
	free(list);
	return done;
}

/* RADV's own trigger variables gave way to those of the Vulkan runtime. Each version ignores those
 * of the other, so both are set. */
static bool arm_radv(const struct mesa_tracing *t) {
	return add_to_list("MESA_VK_TRACE", "rgp") &&
	       (!t->shader_log || add_to_list("RADV_DEBUG", "shaders,spirv")) &&
	       set("MESA_VK_TRACE_TRIGGER", t->trigger_file) &&
	       set("RADV_THREAD_TRACE_TRIGGER", t->trigger_file) &&
	       set_number("MESA_VK_TRACE_FRAME", t->frame) &&
	       set_number("RADV_THREAD_TRACE", t->frame) &&
	       set_number("MESA_VK_TRACE_PER_SUBMIT", t->per_submit) &&
	       set("RADV_THREAD_TRACE_INSTRUCTION_TIMING", t->no_instructions ? "0" : "1") &&
	       set("RADV_THREAD_TRACE_CACHE_COUNTERS", t->no_counters ? "0" : "1") &&
	       (!t->radv_pstate || set("RADV_PROFILE_PSTATE", t->radv_pstate)) &&
	       (!t->buffer_size || set_number("RADV_THREAD_TRACE_BUFFER_SIZE", t->buffer_size));
}

/* Most versions take the size in KiB. Those that take bytes grow a buffer that is too small. */
static bool arm_radeonsi(const struct mesa_tracing *t) {
	return add_to_list("AMD_DEBUG", "sqtt") &&
	       (!t->shader_log || add_to_list("AMD_DEBUG", "vs,tcs,tes,gs,ps,cs,noir,nir,asm")) &&
	       (t->frame ? set_number("AMD_THREAD_TRACE_TRIGGER", t->frame)
			 : set("AMD_THREAD_TRACE_TRIGGER", t->trigger_file)) &&
	       set("AMD_THREAD_TRACE_INSTRUCTION_TIMING", t->no_instructions ? "0" : "1") &&
	       (!t->no_counters || set("AMD_THREAD_TRACE_SPM", "0")) &&
	       (!t->buffer_size ||
		set_number("AMD_THREAD_TRACE_BUFFER_SIZE", t->buffer_size / KIB));
}

/* Both drivers take a tag such as pci-0000_04_00_0. */
static bool choose_gpu(const char *address) {
	char tag[32];

	(void)snprintf(tag, sizeof(tag), "pci-%s", address);
	for (char *c = tag; (c = strpbrk(c, ":."));)
		*c = '_';
	return set("DRI_PRIME", tag);
}

bool mesa_arm(const struct mesa_tracing *tracing) {
	return (!tracing->gpu || choose_gpu(tracing->gpu)) &&
	       (!tracing->shader_log || set("MESA_SHADER_CACHE_DISABLE", "true")) &&
	       (tracing->no_radv || arm_radv(tracing)) &&
	       (!mesa_arms_radeonsi(tracing) || arm_radeonsi(tracing));
}

size_t mesa_program_length(const char *file_name) {
	/* Newer versions add the number of the frame or the submit to the time. */
	static const char rest[] = "_[0-9][0-9][0-9][0-9].[0-9][0-9].[0-9][0-9]_"
				   "[0-9][0-9].[0-9][0-9].[0-9][0-9]*.rgp";

	for (const char *c = file_name; (c = strchr(c, '_')); c++)
		if (fnmatch(rest, c, 0) == 0)
			return c - file_name;
	return 0;
}
