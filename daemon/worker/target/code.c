/* SPDX-License-Identifier: MIT */
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <xf86drm.h>

#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/worker/target/code.h"

/* The ioctls of Linux 6.18 that list a file's buffers and their mappings. */
struct list_handles {
	uint64_t entries;
	uint32_t count, padding;
};

struct listed_handle {
	uint32_t handle, flags;
	uint64_t size, domains, alloc_flags, alignment;
};

struct list_mappings {
	uint32_t handle, op;
	uint64_t entries;
	uint32_t count, padding;
};

struct listed_mapping {
	uint64_t address, size, offset, flags;
};

#define LIST_HANDLES DRM_IOWR(DRM_COMMAND_BASE + 0x19, struct list_handles)
#define LIST_MAPPINGS DRM_IOWR(DRM_COMMAND_BASE + DRM_AMDGPU_GEM_OP, struct list_mappings)
#define OP_GET_MAPPING_INFO 2
#define HANDLE_IS_IMPORT 1U

#define MAX_HANDLES (UINT32_C(1) << 18)
#define LIST_TRIES 3
#define MAX_MAPPINGS 16
#define MAX_MAPS_SIZE (64 * MIB)
/* Asking about one buffer may stall the target for some 20 ms. */
#define MAX_QUESTIONS 64

static bool is_complete(const struct annotation *annotation) {
	const struct annotation_result *result = annotation_result(annotation);

	return result->shaders_read == result->shaders;
}

/* RADV keeps code in VRAM arenas of 256 KiB to 8 MiB, which the CPU can reach. */
static int likelihood(const struct listed_handle *buffer) {
	bool arena_size = buffer->size >= 256 * KIB && buffer->size <= 8 * MIB &&
			  (buffer->size & (buffer->size - 1)) == 0;

	if (buffer->flags & HANDLE_IS_IMPORT || buffer->size > ANNOTATION_MAX_SOURCE_SIZE ||
	    buffer->alloc_flags & AMDGPU_GEM_CREATE_NO_CPU_ACCESS ||
	    !(buffer->domains & (AMDGPU_GEM_DOMAIN_VRAM | AMDGPU_GEM_DOMAIN_GTT)))
		return 0;
	return 1 + 4 * !!(buffer->domains & AMDGPU_GEM_DOMAIN_VRAM) + 2 * arena_size +
	       !!(buffer->alloc_flags & AMDGPU_GEM_CREATE_CPU_ACCESS_REQUIRED);
}

static int compare_likelihood(const void *left, const void *right) {
	const struct listed_handle *a = left, *b = right;

	return CMP(likelihood(b), likelihood(a)) ?: CMP(a->handle, b->handle);
}

static int read_mapped(const struct code_source *source, uint64_t offset, void *buffer,
		       size_t size) {
	memcpy(buffer, (const char *)source->userdata + offset, size);
	return 0;
}

static int read_buffer(struct annotation *annotation, int fd, const struct listed_handle *buffer,
		       struct error *error) {
	struct listed_mapping mappings[MAX_MAPPINGS] = {0};
	struct list_mappings question = {buffer->handle, OP_GET_MAPPING_INFO, (uintptr_t)mappings,
					 MAX_MAPPINGS};
	void *data = NULL;
	int r = 0;

	if (drmIoctl(fd, LIST_MAPPINGS, &question) < 0 || question.count > MAX_MAPPINGS)
		return 0;
	for (const struct listed_mapping *mapping = mappings;
	     r >= 0 && mapping < mappings + question.count; mapping++) {
		if (mapping->offset > buffer->size ||
		    mapping->size > buffer->size - mapping->offset ||
		    !annotation_wants(annotation, mapping->address, mapping->size))
			continue;
		if (!data && drm_map_handle(fd, buffer->handle, buffer->size, PROT_READ, &data) < 0)
			break;
		r = annotation_read_code(annotation,
					 &(struct code_source){mapping->address, mapping->size,
							       read_mapped,
							       (char *)data + mapping->offset},
					 1, error);
	}
	if (data)
		(void)munmap(data, buffer->size);
	return r;
}

/* EAGAIN, for a buffer that was made meanwhile, comes with a lowered count. drmIoctl() would ask
 * again with that, and succeed without a list. */
static size_t list_buffers(int fd, struct listed_handle buffers[static MAX_HANDLES]) {
	for (unsigned i = 0; i < LIST_TRIES; i++) {
		struct list_handles question = {(uintptr_t)buffers, MAX_HANDLES};

		if (ioctl(fd, LIST_HANDLES, &question) == 0)
			return question.count <= MAX_HANDLES ? question.count : 0;
		if (errno != EAGAIN)
			break;
	}
	return 0;
}

static int read_listed(struct annotation *annotation, int fd, struct error *error) {
	_cleanup_free_ struct listed_handle *buffers = calloc(MAX_HANDLES, sizeof(*buffers));
	size_t count;
	int r = 0;

	if (!buffers)
		return error_oom(error);
	count = list_buffers(fd, buffers);
	ARRAY_SORT(buffers, count, compare_likelihood);
	for (size_t i = 0; r >= 0 && i < MIN(count, MAX_QUESTIONS); i++)
		if (likelihood(&buffers[i]) > 0 && !is_complete(annotation))
			r = read_buffer(annotation, fd, &buffers[i], error);
	return r;
}

static int read_process(const struct code_source *source, uint64_t offset, void *buffer,
			size_t size) {
	const struct target *target = source->userdata;
	ssize_t done = pread(target->memory, buffer, size, (off_t)(source->cookie + offset));

	return done < 0 ? -errno : (size_t)done < size ? -EIO : 0;
}

/* What the target's driver keeps mapped. Its GPU addresses have to be worked out. */
static int read_by_fit(struct annotation *annotation, const struct target *target,
		       struct error *error) {
	_cleanup_free_ struct code_source *sources = NULL;
	_cleanup_free_ char *maps = NULL;
	char *rest, *line;
	size_t count = 0, capacity = 0;

	if (target->memory >= 0)
		(void)read_all(target->maps, MAX_MAPS_SIZE, &maps, NULL);
	for (rest = maps; (line = strsep(&rest, "\n"));) {
		char *after;
		uint64_t start = strtoull(line, &after, 16);

		if (*after != '-' || !strstr(line, "/dri/"))
			continue;

		struct code_source *source = ARRAY_PUSH(sources, count, capacity);

		if (!source)
			return error_oom(error);
		*source = (struct code_source){.size = strtoull(after + 1, NULL, 16) - start,
					       .read = read_process,
					       .userdata = (void *)target,
					       .cookie = start};
	}
	return annotation_fit_code(annotation, sources, count, error);
}

/* No version number announces the ioctls. Asking our own file costs the target nothing. */
static bool kernel_lists_handles(int own) {
	return drmIoctl(own, LIST_HANDLES, &(struct list_handles){0}) == 0;
}

int code_read(struct annotation *annotation, const struct session *session,
	      const struct target *target, struct error *error) {
	int r = 0;

	if (!is_complete(annotation) && kernel_lists_handles(session->own.fd))
		r = read_listed(annotation, session->borrowed.fd, error);
	return r < 0 || is_complete(annotation) ? r : read_by_fit(annotation, target, error);
}
