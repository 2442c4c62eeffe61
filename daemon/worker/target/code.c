/* SPDX-License-Identifier: MIT */
#include "daemon/worker/target/code.h"
#include "common/util/text.h"
#include "daemon/log.h"

#define GPU_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
/* The largest buffers that radeonsi and RADV put shaders into. */
#define MAX_SLAB_SIZE (2 * MIB)
#define MAX_ARENA_SIZE (8 * MIB)

void code_prepare(struct session *session, struct target *target) {
	_cleanup_free_ char *maps = NULL;

	if (process_read(target->pid, "maps", &maps, NULL) < 0)
		return;
	target->vulkan = strstr(maps, "/libvulkan_radeon") || strstr(maps, "/amdvlk");
	/* Each of these libraries has radeonsi in it. */
	target->radeonsi = strstr(maps, "/radeonsi_d") || strstr(maps, "/libgallium") ||
			   strstr(maps, "/libRusticlOpenCL");
	if ((target->vulkan || target->radeonsi) &&
	    mapping_events_open(&target->mapping_events, session) < 0)
		mapping_events_close(&target->mapping_events);
}

static bool is_complete(const struct annotation *annotation) {
	const struct annotation_result *result = annotation_result(annotation);

	return result->shaders_read == result->shaders;
}

bool code_awaits_release(const struct annotation *annotation, const struct target *target) {
	return !is_complete(annotation) && target->mapping_events.pipe >= 0;
}

static int read_source(const struct code_source *source, uint64_t offset, void *data, size_t size) {
	return buffer_read(*(const int *)source->userdata, source->cookie, offset, data, size);
}

static int offer(struct annotation *annotation, struct session *session,
		 const struct target_buffers *buffers, bool by_address, struct error *error) {
	_cleanup_free_ struct code_source *sources = calloc(buffers->count + 1, sizeof(*sources));

	if (!sources)
		return error_oom(error);
	for (size_t i = 0; i < buffers->count; i++)
		sources[i] = (struct code_source){buffers->list[i].address, buffers->list[i].size,
						  read_source, &session->borrowed.fd,
						  buffers->list[i].offset};
	return by_address ? annotation_read_code(annotation, sources, buffers->count, error)
			  : annotation_fit_code(annotation, sources, buffers->count, error);
}

/* Vulkan drivers keep their shaders mapped, in a few large buffers. Their GPU addresses follow from
 * where the shaders in them begin. */
static int read_mapped(struct annotation *annotation, struct session *session,
		       struct target *target, struct error *error) {
	_cleanup_(buffers_done) struct target_buffers buffers = {0};

	if (is_complete(annotation))
		return 0;
	if (buffers_list_mapped(&buffers, session->borrowed.fd, target->maps) == -ENOMEM)
		return error_oom(error);
	return offer(annotation, session, &buffers, false, error);
}

/* Mesa's shaders lie in the first 4 GiB of the upper half, where there is one. A trace may have
 * only the low bits of an address, which a buffer elsewhere must not match. */
static void keep_shader_range(struct target_buffers *buffers, const struct chip *chip) {
	uint64_t range = (chip->answers.dev_info.high_va_offset & GPU_ADDRESS_MASK) >> 32;
	size_t kept = 0;

	FOREACH_ARRAY (buffer, buffers->list, buffers->count)
		if (buffer->handle != 0 && buffer->address != 0 && buffer->address >> 32 == range)
			buffers->list[kept++] = *buffer;
	log_step("%zu of %zu small buffers lie where shaders do", kept, buffers->count);
	buffers->count = kept;
}

/* radeonsi unmaps each shader once it is written, and a fit can be ambiguous. So this finds out
 * where the buffers are, at the cost of some hitches. */
static int read_located(struct annotation *annotation, struct session *session,
			struct target *target, struct error *error) {
	_cleanup_(buffers_done) struct target_buffers buffers = {0};
	int fd = session->borrowed.fd;
	struct error cause;

	if (!code_awaits_release(annotation, target) || session->undo_log->tracing ||
	    !holdings_empty(session->borrowed.held))
		return 0;
	if (buffers_probe(&buffers, fd, target->vulkan ? MAX_ARENA_SIZE : MAX_SLAB_SIZE) < 0)
		return error_oom(error);
	if (buffers.count > 0 &&
	    addresses_find(&buffers, &target->mapping_events, session, &cause) < 0) {
		log_step("No addresses: %s", cause.message);
		target->code_obstacle = "the kernel did not tell where the shaders are; "
					"sqttctl run has their code";
		return 0;
	}
	if (buffers_recheck(&buffers, fd) < 0)
		return error_oom(error);
	keep_shader_range(&buffers, &session->gpu->chip);
	return offer(annotation, session, &buffers, true, error);
}

static const char *find_opengl_obstacle(const struct session *session,
					const struct target *target) {
	if (target->mapping_events.pipe < 0)
		return "finding OpenGL shaders takes tracefs, which the service cannot use; "
		       "sqttctl run has their code";
	if (!session->gpu->chip.integrated)
		return "radeonsi may keep shaders in VRAM that the CPU cannot read; start the "
		       "program with AMD_DEBUG=nodmashaders, or with sqttctl run";
	return NULL;
}

int code_read(struct annotation *annotation, struct session *session, struct target *target,
	      struct error *error) {
	/* Many Vulkan programs load an OpenGL driver too. */
	bool opengl = target->radeonsi && !target->vulkan;
	int r;

	target->code_obstacle = opengl ? find_opengl_obstacle(session, target) : NULL;
	r = opengl ? 0 : read_mapped(annotation, session, target, error);
	if (r < 0)
		return r;
	return read_located(annotation, session, target, error);
}
