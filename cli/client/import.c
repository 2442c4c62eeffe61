/* SPDX-License-Identifier: MIT */
#include "cli/client/import.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "common/util/text.h"
#include "rgp/write.h"
#include "trace/model/mapping.h"
#include "trace/model/mesa_log.h"

/* The verdict's remedies speak of the options of `capture`. */
static void adapt_remedies(struct verdict *verdict, const struct mesa_tracing *tracing) {
	FOREACH_ARRAY (fault, verdict->faults, verdict->n_faults) {
		if (streq(fault->cause, "lost-packets"))
			SET_TEXT(fault->remedy, "%s",
				 tracing->no_instructions ? "Capture again."
							  : "Use --no-instructions.");
		else if (streq(fault->cause, "no-waves"))
			SET_TEXT(fault->remedy, "Capture a %s that has work for the GPU.",
				 tracing->per_submit ? "submit" : "frame");
		else if (strstr(fault->remedy, "--"))
			SET_TEXT(fault->remedy, "Capture again.");
	}
}

static void describe(struct result *result, const struct collected *file,
		     const struct mesa_tracing *tracing, struct model *model) {
	const struct rgp_capture *capture = model->capture;
	size_t samples = MAX(capture->raw.samples.count, capture->derived.samples.count);

	result->verdict = TAKE(model->verdict, (struct verdict){0});
	adapt_remedies(&result->verdict, tracing);
	result->route = "driver";
	result->gpu.name = result_text(result, "%s", capture->asic.name);
	result->gpu.generation = gfx_level_name(capture->asic.level);
	result->gpu.device_id = KNOWN(capture->asic.device_id);
	result->target.name =
		result_text(result, "%.*s", (int)mesa_program_length(file->name), file->name);
	result->settings.instructions = KNOWN(!tracing->no_instructions);
	result->submit = KNOWN_IF(tracing->per_submit, file->number);
	result->counters.samples = KNOWN_IF(samples > 0, samples);
	result->waves = KNOWN_IF(result->verdict.waves_known, result->verdict.waves);
}

static int name_shaders(struct model *model, const char *path) {
	_cleanup_(loans_done) struct loans loans = {model};
	const void *text;
	size_t size;

	_cleanup_close_ int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 || mapping_load(model_storage(model), fd, &text, &size, NULL) < 0)
		return verdict_add_note(&model->verdict, "The log of shaders cannot be read.");
	int r = mesa_log_read(&loans, text, size) ?: loans_apply(&loans);
	if (r != 0)
		return MIN(r, 0);
	return verdict_add_note(
		&model->verdict,
		"Mesa's log names no shader. That takes SPIR-V with its source's name, "
		"as from glslang -g, or OpenGL programs that are labelled before "
		"they are linked.");
}

static int copy(const struct collected *file, const struct mesa_tracing *tracing, const void *data,
		size_t size, int fd, struct result *result, json_object **ret_json,
		struct error *error) {
	_cleanup_json_ json_object *json = json_object_new_object();
	_cleanup_(model_freep) struct model *model = NULL;
	int r;

	r = json ? model_from_memory(data, size, NULL, NULL, &model, error) : error_oom(error);
	if (r < 0)
		return r;
	if (!model->capture)
		return error_set(error, -EBADMSG, "the driver's file is no capture");
	if (tracing->shader_log && name_shaders(model, tracing->shader_log) < 0)
		return error_oom(error);
	describe(result, file, tracing, model);
	result->bytes = KNOWN(size);
	result_to_json(result, json);
	if (tracing->shader_log)
		loans_to_result(model, json);
	r = rgp_copy(fd, model->capture, json, error);
	if (r < 0)
		return r;
	result->bytes = KNOWN(json_get_u64(json, "bytes", size));
	*ret_json = TAKE_PTR(json);
	return 0;
}

int import_capture(const struct collected *file, const struct mesa_tracing *tracing, int fd,
		   struct result *result, json_object **ret_json, struct error *error) {
	off_t size = lseek(file->fd, 0, SEEK_END);

	if (size <= 0)
		return error_set(error, -ENODATA,
				 "the driver wrote an empty file; is " MESA_OUTPUT_DIRECTORY
				 " full?");
	void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file->fd, 0);
	if (data == MAP_FAILED)
		return error_errno(error, -errno, "cannot read the driver's file");

	int r = copy(file, tracing, data, size, fd, result, ret_json, error);
	(void)munmap(data, size);
	return r;
}
