/* SPDX-License-Identifier: MIT */
/* The kernel's state as JSON, for tests. */
#include "sim/kernel/amdgpu.h"

static void add_number(json_object *object, const char *key, uint64_t value) {
	json_object_object_add(object, key, json_object_new_uint64(value));
}

static void add_flag(json_object *object, const char *key, bool value) {
	json_object_object_add(object, key, json_object_new_boolean(value));
}

static void add_text(json_object *object, const char *key, const char *value) {
	json_object_object_add(object, key, json_object_new_string(value));
}

static json_object *add_array(json_object *object, const char *key) {
	json_object *array = must(json_object_new_array());

	json_object_object_add(object, key, array);
	return array;
}

static json_object *append_object(json_object *array) {
	json_object *object = must(json_object_new_object());

	json_object_array_add(array, object);
	return object;
}

static void describe_handles(json_object *array, const struct file *file) {
	TABLE_FOREACH (id, &file->handles) {
		const struct handle *handle = table_get(&file->handles, id);
		json_object *out = append_object(array);

		add_number(out, "id", id);
		add_number(out, "creator", handle->creator);
		add_number(out, "size", handle->buffer->size);
		add_number(out, "domains", handle->buffer->domains);
		add_number(out, "flags", handle->buffer->flags);
	}
}

static void describe_mappings(json_object *array, const struct file *file) {
	const struct mapping *mapping;

	TAILQ_FOREACH (mapping, &file->mappings, link) {
		json_object *out = append_object(array);

		add_number(out, "address", mapping->address);
		add_number(out, "size", mapping->size);
		add_number(out, "creator", mapping->creator);
		TABLE_FOREACH (id, &file->handles)
			if (handle_buffer(&file->handles, id) == mapping->buffer)
				add_number(out, "handle", id);
	}
}

static void describe_contexts(json_object *array, const struct file *file) {
	TABLE_FOREACH (id, &file->contexts) {
		json_object *out = append_object(array);

		add_number(out, "id", id);
		add_number(out, "creator",
			   ((struct context *)table_get(&file->contexts, id))->creator);
	}
}

static void describe_file(json_object *out, const struct file *file) {
	json_object *holders = add_array(out, "holders");
	const struct holder *holder;

	TAILQ_FOREACH (holder, &file->holders, link)
		json_object_array_add(holders, json_object_new_int(holder->pid));
	add_number(out, "client", file->client_id);
	add_number(out, "opener", file->opener);
	add_flag(out, "reserved", file->reserver != 0);
	add_flag(out, "dead", file->vm_killed || file->vm_wedged);
	add_number(out, "submits", file->submits);
	add_number(out, "refused_submits", file->refused_submits);
	add_number(out, "caller_changes", file->caller_changes);
	describe_handles(add_array(out, "handles"), file);
	describe_mappings(add_array(out, "mappings"), file);
	describe_contexts(add_array(out, "contexts"), file);
}

static void append_limits(json_object *array, const unsigned limits[2]) {
	json_object_array_add(array, json_object_new_uint64(limits[0]));
	json_object_array_add(array, json_object_new_uint64(limits[1]));
}

static void describe_power(json_object *out, const struct power *power) {
	json_object *cores = add_array(out, "cpu_mhz");

	add_text(out, "power_level", power_level_names[power->level]);
	add_number(out, "power_owner", power->owner ? power->owner->creator : 0);
	add_flag(out, "power_owner_freed", power->owner_freed);
	add_number(out, "power_profile", power->profile);
	add_number(out, "memory_states", power->memory_states);
	append_limits(add_array(out, "gpu_mhz"), power->gpu_mhz);
	for (size_t core = 0; core < CPU_CORES; core++) {
		json_object *limits = must(json_object_new_array());

		append_limits(limits, power->cpu_mhz[core]);
		json_object_array_add(cores, limits);
	}
}

static void describe_device(json_object *out, const struct device *device) {
	struct sim_gpu_state state = sim_gpu_get_state(device->gpu);
	json_object *files = add_array(out, "files");
	const struct file *file;
	const struct job *job;
	size_t queued = 0;

	add_text(out, "pci", device->pci);
	add_text(out, "chip", device->chip->name);
	add_text(out, "render_node", device->render_node);
	add_flag(out, "tracing", state.tracing);
	add_flag(out, "counting", state.counting);
	describe_power(out, &device->power);
	add_number(out, "reserved_vmid", device->reserved_vmid);
	add_number(out, "resets", device->resets);
	add_number(out, "evictions", device->evictions);
	add_number(out, "vram_usage", device->vram_usage);
	add_number(out, "gtt_usage", device->gtt_usage);
	TAILQ_FOREACH (job, &device->queue, link)
		queued++;
	add_number(out, "queued_jobs", queued);
	TAILQ_FOREACH (file, &device->files, link)
		describe_file(append_object(files), file);
}

static void describe_process(json_object *out, const struct process *process) {
	add_number(out, "pid", process->pid);
	add_number(out, "parent", process->parent);
	add_number(out, "submitted", process->submitted);
	add_number(out, "finished", process->finished);
	add_number(out, "last_vmid", process->last_vmid);
}

void kernel_describe(struct kernel *kernel, json_object *out) {
	json_object *gpus = add_array(out, "gpus"), *processes = add_array(out, "processes");
	json_object *held = add_array(out, "held"), *objects = add_array(out, "open_files");
	const struct process *process;
	const struct object *object;
	const struct call *call;
	const struct trap *trap;
	size_t traps = 0;

	for (size_t i = 0; i < kernel->n_devices; i++)
		describe_device(append_object(gpus), kernel->devices[i]);
	TAILQ_FOREACH (process, &kernel->processes, link)
		describe_process(append_object(processes), process);
	TAILQ_FOREACH (call, &kernel->calls, link)
		if (call->state == CALL_HELD)
			json_object_array_add(held, json_object_new_int(call->pid));
	TAILQ_FOREACH (object, &kernel->objects, link)
		json_object_array_add(objects, json_object_new_string(object->path));
	TAILQ_FOREACH (trap, &kernel->traps, link)
		traps++;
	add_number(out, "traps", traps);
	json_object_object_add(out, "violations", json_object_get(kernel->violations));
}
