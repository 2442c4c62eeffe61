/* SPDX-License-Identifier: MIT */
/*
 * A file's GPU address space. As in the kernel, an unmap returns at once but reaches the page
 * tables only after the jobs submitted before it. Later maps queue behind it, and a job waits for
 * the maps before it.
 */
#include <unistd.h>

#include "sim/kernel/amdgpu.h"

#define HOLE_START (UINT64_C(1) << 47)
#define HOLE_END UINT64_C(0xffff800000000000)

static bool overlaps(const struct mapping *mapping, uint64_t address, uint64_t size) {
	return mapping->address < address + size && address < mapping->address + mapping->size;
}

static struct mapping *find_overlap(const struct mappings *mappings, uint64_t address,
				    uint64_t size) {
	struct mapping *mapping;

	TAILQ_FOREACH (mapping, mappings, link)
		if (overlaps(mapping, address, size))
			return mapping;
	return NULL;
}

/* What the page tables hold for an address. */
static const struct mapping *look_up(struct file *file, uint64_t address) {
	const struct mapping *removed = find_overlap(&file->removed_mappings, address, 1);

	if (removed)
		return removed;
	if (!file->recent_mapping || !overlaps(file->recent_mapping, address, 1))
		file->recent_mapping = find_overlap(&file->mappings, address, 1);
	return file->recent_mapping;
}

uint64_t vm_untouched(struct file *file, uint64_t address) {
	const struct mapping *mapping = look_up(file, address);
	uint64_t offset;
	off_t data;

	if (!mapping || !mapping->buffer)
		return 0;
	offset = mapping->offset + (address - mapping->address);
	data = lseek(mapping->buffer->memfd, (off_t)offset, SEEK_DATA);
	return MIN(data < 0 ? UINT64_MAX : (uint64_t)data, mapping->offset + mapping->size) -
	       offset;
}

void *vm_translate(struct file *file, uint64_t address, bool write, uint64_t *ret_size) {
	static uint8_t sparse_page[PAGE_BYTES];
	const struct mapping *mapping = look_up(file, address);

	if (mapping && !mapping->buffer) {
		*ret_size = PAGE_BYTES - address % PAGE_BYTES;
		return memset(sparse_page, 0, sizeof(sparse_page));
	}
	if (!mapping ||
	    !(mapping->flags & (write ? AMDGPU_VM_PAGE_WRITEABLE : AMDGPU_VM_PAGE_READABLE)))
		return NULL;
	*ret_size = mapping->address + mapping->size - address;
	return mapping->buffer->data + mapping->offset + (address - mapping->address);
}

static void add_mapping(struct file *file, const struct mapping *model) {
	struct mapping *mapping = new0(struct mapping);

	*mapping = *model;
	buffer_ref(mapping->buffer);
	TAILQ_INSERT_TAIL(&file->mappings, mapping, link);
}

static void mapping_free(struct mappings *mappings, struct mapping *mapping) {
	TAILQ_REMOVE(mappings, mapping, link);
	buffer_unref(mapping->buffer);
	free(mapping);
}

void vm_apply_removals(struct file *file) {
	TAILQ_FOREACH_SAFE (mapping, &file->removed_mappings, link) {
		if (scheduler_has_queued(file, mapping->removed_after))
			break;
		session_check_unmap(file, mapping);
		mapping_free(&file->removed_mappings, mapping);
	}
}

static void remove_mapping(struct file *file, struct mapping *mapping, pid_t caller) {
	file_check_release(file, caller, mapping->creator, "a mapping");
	TAILQ_REMOVE(&file->mappings, mapping, link);
	TAILQ_INSERT_TAIL(&file->removed_mappings, mapping, link);
	mapping->remover = file->page_table_user = caller;
	mapping->removed_after = file->device->kernel->last_job_id;
	mapping->holds_up_after = UINT64_MAX;
	file->recent_mapping = NULL;
	vm_apply_removals(file);
}

void vm_unmap_buffer(struct file *file, const struct buffer *buffer, pid_t caller) {
	TAILQ_FOREACH_SAFE (mapping, &file->mappings, link)
		if (mapping->buffer == buffer)
			remove_mapping(file, mapping, caller);
}

/* Leaves `mapping` with what is below the address, and returns the rest. */
static struct mapping *split(struct file *file, struct mapping *mapping, uint64_t address) {
	uint64_t kept = address - mapping->address;
	struct mapping upper = *mapping;

	upper.address += kept;
	upper.offset += kept;
	upper.size -= kept;
	mapping->size = kept;
	add_mapping(file, &upper);
	return TAILQ_LAST(&file->mappings, mappings);
}

static void clear_range(struct file *file, uint64_t address, uint64_t size, pid_t caller) {
	struct mapping *mapping;

	if (file_is_borrowed_by(file, caller))
		kernel_violation(
			file->device->kernel,
			"process %d used REPLACE or CLEAR in the address space of process %d",
			caller, file->opener);
	while ((mapping = find_overlap(&file->mappings, address, size))) {
		if (mapping->address < address)
			mapping = split(file, mapping, address);
		if (mapping->address + mapping->size > address + size)
			(void)split(file, mapping, address + size);
		remove_mapping(file, mapping, caller);
	}
}

static int unmap(struct file *file, const struct mapping *wanted) {
	struct mapping *mapping = find_overlap(&file->mappings, wanted->address, 1);

	if (!mapping || mapping->address != wanted->address || mapping->buffer != wanted->buffer)
		return -ENOENT;
	remove_mapping(file, mapping, wanted->creator);
	return 0;
}

static bool is_valid_range(const struct sim_dev_info *info, uint64_t address, uint64_t size) {
	uint64_t end =
		info->high_va_max ? info->high_va_max & ADDRESS_MASK : info->virtual_address_max;

	if (address < info->virtual_address_offset || (address >= HOLE_START && address < HOLE_END))
		return false;
	address &= ADDRESS_MASK;
	return (address | size) % PAGE_BYTES == 0 && size <= end && address <= end - size;
}

static bool fits_buffer(const struct mapping *mapping) {
	const struct buffer *buffer = mapping->buffer;

	return mapping->size > 0 && mapping->offset % PAGE_BYTES == 0 &&
	       (!buffer ||
		(mapping->size <= buffer->size && mapping->offset <= buffer->size - mapping->size));
}

long vm_va_ioctl(struct file *file, struct call *call) {
	const struct drm_amdgpu_gem_va *request = call->argument;
	struct mapping wanted = {
		.address = request->va_address & ADDRESS_MASK,
		.size = request->map_size,
		.offset = request->offset_in_bo,
		.flags = request->flags,
		.creator = call->pid,
	};
	struct mapping *removed;

	if (!is_valid_range(&file->device->chip->dev_info, request->va_address, wanted.size) ||
	    request->operation < AMDGPU_VA_OP_MAP || request->operation > AMDGPU_VA_OP_REPLACE)
		return -EINVAL;
	if (request->operation == AMDGPU_VA_OP_CLEAR) {
		clear_range(file, wanted.address, wanted.size, call->pid);
		return 0;
	}
	if (!(request->flags & AMDGPU_VM_PAGE_PRT)) {
		wanted.buffer = handle_buffer(&file->handles, request->handle);
		if (!wanted.buffer)
			return -ENOENT;
	}
	if (request->operation == AMDGPU_VA_OP_UNMAP)
		return unmap(file, &wanted);

	if (!fits_buffer(&wanted))
		return -EINVAL;
	if (request->operation == AMDGPU_VA_OP_REPLACE)
		clear_range(file, wanted.address, wanted.size, call->pid);
	if (find_overlap(&file->mappings, wanted.address, wanted.size))
		return -EINVAL;
	add_mapping(file, &wanted);
	file->page_table_user = call->pid;
	TAILQ_FOREACH (removed, &file->removed_mappings, link)
		removed->holds_up_after = MIN(removed->holds_up_after, call->kernel->last_job_id);
	return 0;
}

void vm_free(struct file *file) {
	TAILQ_FOREACH_SAFE (mapping, &file->mappings, link)
		mapping_free(&file->mappings, mapping);
	TAILQ_FOREACH_SAFE (mapping, &file->removed_mappings, link)
		mapping_free(&file->removed_mappings, mapping);
}
