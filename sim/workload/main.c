/* SPDX-License-Identifier: MIT */
/* A client of libdrm_amdgpu that keeps the simulated GPU busy. */
#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "sim/workload/commands.h"
#include "sim/workload/kernel.h"

#define EXIT_USAGE 2
#define ARENA_SIZE (256 << 10)
#define DATA_SIZE (1 << 20)
#define COMMANDS_SIZE (32 << 10)
#define SHADER_ALIGNMENT 256
#define FIRST_SHADER_OFFSET 0x1000
#define CPU_TIME_MS 1 /* between two frames */
#define MAX_MS (24L * 3600 * 1000)

_Static_assert(sizeof(struct commands) <= COMMANDS_SIZE, "the commands must fit their buffer");

static const char usage[] =
	"Usage: sqttd-sim-workload [OPTIONS]\n"
	"Keeps the GPU of sqttd-sim busy, and prints a line once it has begun.\n\n"
	"  --scene frame     Draws and dispatches, as in a game (the default)\n"
	"  --scene compute   Three kernels\n"
	"  --scene queues    Three command buffers on each of two queues\n"
	"  --slower          The costliest kernel has other code and workgroups, and is 20% "
	"slower\n"
	"  --shader FILE     Run the kernel of this code object in place of the costliest\n"
	"  --vary SEED       Cull meshes, skip passes and vary the CPU's time, by chance\n"
	"  --log FILE        Write a line of JSON for each frame\n"
	"  --uncounted       Switch off the counting of dispatches, as Mesa does on GFX12\n"
	"  --reopens         Switch counting on in each job, as RADV 26 does when it traces\n"
	"  --rocm            Hold /dev/kfd open, and run the kernels on a compute queue\n"
	"  --idle            Open the GPU, but submit nothing\n"
	"  --delay MS        Be idle at first\n"
	"  --run-for MS      Exit after that much work\n"
	"  --name NAME       The process name (sample-game)\n"
	"  --device PATH     The render node (/dev/dri/renderD128)\n";

struct options {
	struct workload_settings settings;
	const char *name, *device, *log, *shader;
	unsigned short random[3];
	bool idle;
	long delay_ms, run_ms;
};

struct buffer {
	amdgpu_bo_handle bo;
	amdgpu_va_handle range;
	uint64_t address;
	void *data;
};

enum {
	SHADERS,
	DATA,
	COMMANDS,
	BUFFER_COUNT
};

struct client {
	amdgpu_device_handle device;
	amdgpu_context_handle context;
	struct buffer buffers[BUFFER_COUNT];
	struct drm_amdgpu_bo_list_entry list[BUFFER_COUNT];
	struct commands commands;
	unsigned frame;
	FILE *log;
};

static void check(int result, const char *action) {
	if (result < 0)
		errx(EXIT_FAILURE, "cannot %s: %s", action, strerror(-result));
}

static long parse_number(const char *text, long most, const char *what) {
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value < 0 || value > most)
		errx(EXIT_USAGE, "'%s' is no %s", text, what);
	return value;
}

static long parse_milliseconds(const char *text) {
	return parse_number(text, MAX_MS, "number of milliseconds up to a day");
}

static enum workload_kind parse_kind(const char *text) {
	static const char *const names[] = {"frame", "compute", "queues"};

	for (enum workload_kind kind = WORKLOAD_FRAME; kind <= WORKLOAD_QUEUES; kind++)
		if (strcmp(text, names[kind]) == 0)
			return kind;
	errx(EXIT_USAGE, "--scene takes frame, compute or queues, not '%s'", text);
}

static void parse_options(int argc, char **argv, struct options *options) {
	static const struct option known[] = {
		{"scene", required_argument, NULL, 's'},
		{"slower", no_argument, NULL, 'l'},
		{"rocm", no_argument, NULL, 'k'},
		{"idle", no_argument, NULL, 'i'},
		{"delay", required_argument, NULL, 'd'},
		{"run-for", required_argument, NULL, 'r'},
		{"name", required_argument, NULL, 'n'},
		{"device", required_argument, NULL, 'p'},
		{"uncounted", no_argument, NULL, 'u'},
		{"reopens", no_argument, NULL, 'o'},
		{"vary", required_argument, NULL, 'v'},
		{"log", required_argument, NULL, 'g'},
		{"shader", required_argument, NULL, 'S'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};

	for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) >= 0;) {
		switch (option) {
		case 's':
			options->settings.kind = parse_kind(optarg);
			break;
		case 'l':
			options->settings.slower = true;
			break;
		case 'v':
			options->random[2] =
				(unsigned short)parse_number(optarg, USHRT_MAX, "seed up to 65535");
			options->settings.random = options->random;
			break;
		case 'S':
			options->shader = optarg;
			break;
		case 'g':
			options->log = optarg;
			break;
		case 'u':
			options->settings.uncounted = true;
			break;
		case 'o':
			options->settings.reopens = true;
			break;
		case 'k':
			options->settings.compute_queue_only = true;
			break;
		case 'i':
			options->idle = true;
			break;
		case 'd':
			options->delay_ms = parse_milliseconds(optarg);
			break;
		case 'r':
			options->run_ms = parse_milliseconds(optarg);
			break;
		case 'n':
			options->name = optarg;
			break;
		case 'p':
			options->device = optarg;
			break;
		case 'h':
			exit(fputs(usage, stdout) < 0);
		default:
			exit(EXIT_USAGE);
		}
	}
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument '%s'", argv[optind]);
	if (options->settings.compute_queue_only && options->settings.kind == WORKLOAD_FRAME)
		options->settings.kind = WORKLOAD_COMPUTE;
}

static void open_device(struct client *client, const char *path,
			struct workload_settings *settings) {
	struct drm_amdgpu_info_hw_ip ip = {0};
	struct amdgpu_gpu_info info;
	uint32_t major, minor;
	const char *name;
	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		err(EXIT_FAILURE, "cannot open %s", path);
	check(amdgpu_device_initialize(fd, &major, &minor, &client->device), "use the GPU");
	(void)close(fd);

	/* The shaders have no real descriptors, and would hang real hardware. */
	name = amdgpu_get_marketing_name(client->device);
	if (!name || !strstr(name, "simulated"))
		errx(EXIT_FAILURE, "%s is no simulated GPU; run this inside sqttd-sim", path);

	check(amdgpu_query_gpu_info(client->device, &info), "query the GPU");
	check(amdgpu_query_hw_ip_info(client->device, AMDGPU_HW_IP_GFX, 0, &ip), "query the GPU");
	check(amdgpu_cs_ctx_create(client->device, &client->context), "create a context");
	major = ip.hw_ip_version_major;
	settings->generation = major <= 8 ? GFX8 : major >= 12 ? GFX12 : major - 8;
	settings->compute_units = info.cu_active_number ?: 1;
}

/* Addresses are in the upper half if there is one, with shaders in its first 4 GiB, as in Mesa. */
static struct buffer *allocate(struct client *client, unsigned index, uint64_t size) {
	struct buffer *buffer = &client->buffers[index];
	struct amdgpu_bo_alloc_request request = {
		.alloc_size = size,
		.phys_alignment = 4096,
		.preferred_heap =
			index == COMMANDS ? AMDGPU_GEM_DOMAIN_GTT : AMDGPU_GEM_DOMAIN_VRAM,
		.flags = index == DATA ? AMDGPU_GEM_CREATE_NO_CPU_ACCESS
				       : AMDGPU_GEM_CREATE_CPU_ACCESS_REQUIRED,
	};
	uint64_t range = AMDGPU_VA_RANGE_HIGH | (index == SHADERS ? AMDGPU_VA_RANGE_32_BIT : 0);

	check(amdgpu_bo_alloc(client->device, &request, &buffer->bo), "allocate a buffer");
	check(amdgpu_va_range_alloc(client->device, amdgpu_gpu_va_range_general, size, 4096, 0,
				    &buffer->address, &buffer->range, range),
	      "allocate addresses");
	check(amdgpu_bo_va_op(buffer->bo, 0, size, buffer->address, 0, AMDGPU_VA_OP_MAP),
	      "map a buffer");
	check(amdgpu_bo_export(buffer->bo, amdgpu_bo_handle_type_kms,
			       &client->list[index].bo_handle),
	      "name a buffer");
	if (index != DATA)
		check(amdgpu_bo_cpu_map(buffer->bo, &buffer->data), "map a buffer for the CPU");
	return buffer;
}

static void upload(struct client *client, struct workload_settings *settings, const char *kernel) {
	struct buffer *arena = allocate(client, SHADERS, ARENA_SIZE);
	size_t offset = FIRST_SHADER_OFFSET;

	allocate(client, COMMANDS, COMMANDS_SIZE);
	for (enum shader shader = 0; shader < SHADER_COUNT; shader++) {
		uint32_t *code = (uint32_t *)arena->data + offset / sizeof(*code);
		size_t size = shader_assemble(shader, settings->generation, code) * sizeof(*code);

		settings->shaders[shader] = arena->address + offset;
		offset += (size / SHADER_ALIGNMENT + 1) * SHADER_ALIGNMENT;
	}
	if (kernel) {
		kernel_load(kernel, settings->generation, (uint32_t *)arena->data + offset / 4,
			    ARENA_SIZE - offset);
		settings->shaders[SHADER_LIGHT] = settings->shaders[SHADER_LIGHT_SLOWER] =
			arena->address + offset;
	}
	settings->data = allocate(client, DATA, DATA_SIZE)->address;
}

static struct amdgpu_cs_fence submit(struct client *client, size_t index) {
	const struct job *job = &client->commands.jobs[index];
	struct drm_amdgpu_cs_chunk_ib ib = {
		.va_start = client->buffers[COMMANDS].address + index * sizeof(job->packets),
		.ib_bytes = job->dwords * sizeof(uint32_t),
		.ip_type = job->compute_queue ? AMDGPU_HW_IP_COMPUTE : AMDGPU_HW_IP_GFX,
	};
	struct drm_amdgpu_bo_list_in list = {
		.operation = ~0U,
		.list_handle = ~0U,
		.bo_number = BUFFER_COUNT,
		.bo_info_size = sizeof(client->list[0]),
		.bo_info_ptr = (uintptr_t)client->list,
	};
	struct drm_amdgpu_cs_chunk chunks[] = {
		{AMDGPU_CHUNK_ID_IB, sizeof(ib) / 4, (uintptr_t)&ib},
		{AMDGPU_CHUNK_ID_BO_HANDLES, sizeof(list) / 4, (uintptr_t)&list},
	};
	struct amdgpu_cs_fence fence = {.context = client->context, .ip_type = ib.ip_type};

	check(amdgpu_cs_submit_raw2(client->device, client->context, 0, 2, chunks, &fence.fence),
	      "submit");
	return fence;
}

static long long now_ns(void) {
	struct timespec now;

	(void)clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void log_frame(const struct client *client, long long submit_ns) {
	const struct commands *commands = &client->commands;

	(void)fprintf(client->log,
		      "{\"submit_ns\":%lld,\"done_ns\":%lld,\"events\":%u,\"passes\":[", submit_ns,
		      now_ns(), commands->n_events);
	for (unsigned i = 0; i < commands->n_passes; i++)
		(void)fprintf(client->log, "%s[%u,%u]", i > 0 ? "," : "", commands->passes[i].width,
			      commands->passes[i].height);
	if (fputs("]}\n", client->log) < 0 || fflush(client->log) != 0)
		err(EXIT_FAILURE, "cannot write the log");
}

static void run_frame(struct client *client, const struct workload_settings *settings) {
	uint32_t *packets = client->buffers[COMMANDS].data;
	struct amdgpu_cs_fence last[2] = {0};
	long long submit_ns = now_ns();

	commands_record(settings, client->frame++, &client->commands);
	for (size_t i = 0; i < client->commands.n_jobs; i++) {
		const struct job *job = &client->commands.jobs[i];

		memcpy(packets + i * JOB_MAX_DWORDS, job->packets, job->dwords * sizeof(*packets));
		last[job->compute_queue] = submit(client, i);
	}
	for (size_t i = 0; i < 2; i++) {
		uint32_t signalled;

		if (last[i].context)
			check(amdgpu_cs_query_fence_status(&last[i], AMDGPU_TIMEOUT_INFINITE, 0,
							   &signalled),
			      "wait for the GPU");
	}
	if (client->log)
		log_frame(client, submit_ns);
}

static void sleep_ms(double milliseconds) {
	long long ns = (long long)(milliseconds * 1e6);

	(void)nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

int main(int argc, char **argv) {
	static struct client client;
	struct options options = {
		.name = "sample-game", .device = "/dev/dri/renderD128", .run_ms = -1};

	parse_options(argc, argv, &options);
	if (options.log && !(client.log = fopen(options.log, "we")))
		err(EXIT_FAILURE, "cannot write %s", options.log);
	(void)prctl(PR_SET_NAME, options.name);
	open_device(&client, options.device, &options.settings);
	if (options.settings.compute_queue_only && open("/dev/kfd", O_RDWR | O_CLOEXEC) < 0)
		err(EXIT_FAILURE, "cannot open /dev/kfd");
	upload(&client, &options.settings, options.shader);

	if (!options.idle && options.delay_ms == 0)
		run_frame(&client, &options.settings);
	if (puts("ready") < 0 || fflush(stdout) != 0)
		err(EXIT_FAILURE, "cannot write");
	sleep_ms((double)options.delay_ms);

	for (long long start = now_ns();
	     options.run_ms < 0 || (now_ns() - start) / 1000000 < options.run_ms;) {
		double factor = options.settings.random ? 0.2 + 4 * erand48(options.random) : 1;

		if (!options.idle)
			run_frame(&client, &options.settings);
		sleep_ms(options.idle ? 100 : CPU_TIME_MS * factor);
	}
	return EXIT_SUCCESS;
}
