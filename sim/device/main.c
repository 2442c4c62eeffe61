/* SPDX-License-Identifier: MIT */
/* Runs QEMU as its child, with the simulated Radeon on the guest's PCI bus. */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/device/device.h"

#define EXIT_USAGE 2
/* The driver looks for the IP discovery table this far below the end of VRAM. */
#define DISCOVERY_SIZE (64 << 10)
#define TICK_NS (4 * NSEC_PER_MSEC)
/* How often a ring that waits for a word in memory looks at it. */
#define POLL_NS (NSEC_PER_MSEC / 10)

static const char usage[] =
	"Usage: sqttd-sim-device FIRMWARE-DIRECTORY TRUTH-FILE QEMU [ARGUMENTS]\n"
	"Adds the guest's memory and the GPU to QEMU's arguments. The guest's kernel needs the\n"
	"options in FIRMWARE-DIRECTORY/cmdline. sim/gpu/truth.h describes the truth file.\n";

static void *translate(void *userdata, unsigned vmid, uint64_t address, bool write,
		       uint64_t *ret_size) {
	struct device *device = userdata;
	struct access access = {vmid, address, write};
	void *data = memory_translate(device, access, ret_size);

	if (!data)
		device->miss = access;
	return data;
}

/* A chip cannot know. The memory controller reports what follows if the VMID is not reserved. */
static bool vmid_is_reserved(void *userdata, unsigned vmid) {
	return true;
}

static void on_violation(void *userdata, enum sim_violation kind, const char *message) {
	struct device *device = userdata;

	violation("%s", message);
	if (kind == SIM_VIOLATION_FAULT)
		gmc_raise_fault(device, device->miss);
}

/* Gives the descriptor of the guest's memory. */
static int create_memory(struct device *device, const char *firmware) {
	_cleanup_free_ char *path = format("%s/discovery.bin", firmware);
	int memory = memfd_create("guest", 0), table = open(path, O_RDONLY | O_CLOEXEC);

	if (memory < 0 || ftruncate(memory, RAM_SIZE + VRAM_SIZE) < 0)
		err(EXIT_FAILURE, "cannot create the guest's memory");
	device->memory =
		mmap(NULL, RAM_SIZE + VRAM_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	if (device->memory == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map the guest's memory");
	if (table < 0 ||
	    read(table, device->memory + RAM_SIZE + VRAM_SIZE - DISCOVERY_SIZE, DISCOVERY_SIZE) < 0)
		err(EXIT_FAILURE, "cannot read %s", path);
	(void)close(table);
	return memory;
}

static void create_gpu(struct device *device, const char *truth_path) {
	struct sim_gpu_config config = {
		.chip = &device->chip,
		.host = {device, translate, vmid_is_reserved, on_violation},
		.truth = fopen(truth_path, "we"),
	};
	char error[SIM_ERROR_SIZE];

	if (!config.truth)
		err(EXIT_FAILURE, "cannot create %s", truth_path);
	if (sim_chip_load("vangogh", &device->chip, error) < 0)
		errx(EXIT_FAILURE, "%s", error);
	device->gpu = must(sim_gpu_new(&config));
	pci_init(device);
	mmio_init(device);
}

/* The driver takes VRAM for physical memory only if it sees no hypervisor. QEMU takes no other id
 * than "qtest" for that socket. */
static void exec_qemu(char **given, int n_given, const char *firmware, int memory, int proxy,
		      int qtest) {
	const char *const added[] = {
		"-cpu",
		"qemu64,-hypervisor",
		"-m",
		format("%juB", (uintmax_t)(RAM_SIZE + VRAM_SIZE)),
		"-machine",
		format("pc,max-ram-below-4g=%ju,memory-backend=ram", (uintmax_t)RAM_SIZE),
		"-object",
		format("memory-backend-file,id=ram,size=%ju,mem-path=/proc/self/fd/%d,share=on",
		       (uintmax_t)(RAM_SIZE + VRAM_SIZE), memory),
		"-device",
		format("x-pci-proxy-dev,id=gpu,addr=0x10,fd=%d,romfile=%s/vbios.rom", proxy,
		       firmware),
		"-chardev",
		format("socket,id=qtest,fd=%d", qtest),
		"-qtest",
		"chardev:qtest",
		"-qtest-log",
		"none",
		NULL,
	};
	char **arguments = must(calloc(n_given + ELEMENTSOF(added), sizeof(*arguments)));

	memcpy(mempcpy(arguments, given, n_given * sizeof(*given)), added, sizeof(added));
	(void)prctl(PR_SET_PDEATHSIG, SIGTERM);
	(void)execvp(arguments[0], arguments);
	err(EXIT_FAILURE, "cannot run %s", arguments[0]);
}

/* Runs as far as it can, and gives the time at which to try again. */
static uint64_t run_ring(struct device *device, struct ring *ring) {
	uint32_t before = ring->rptr, length = 1, reported;

	while (length > 0 && !ring->stopped && ring->rptr != ring->wptr &&
	       ring->busy_until_ns <= now_ns()) {
		length = ring->kind == RING_SDMA ? sdma_run_packet(device, ring)
						 : cp_run_packet(device, ring);
		/* The packet may have reset the GPU, or set this ring up anew. */
		if (ring->size == 0)
			return NEVER;
		ring->rptr = (ring->rptr + length) % ring->size;
	}
	reported = ring->kind == RING_SDMA ? ring->rptr * sizeof(uint32_t) : ring->rptr;
	if (ring->rptr != before)
		gmc_write(device, 0, ring->rptr_address, &reported, sizeof(reported));
	if (ring->stopped || ring->rptr == ring->wptr)
		return NEVER;
	return MAX(ring->busy_until_ns, now_ns() + POLL_NS);
}

static int serve(struct device *device, int proxy) {
	uint64_t next_tick = 0;

	for (;;) {
		struct pollfd fds[] = {{proxy, POLLIN}, {device->qtest, POLLIN}};
		uint64_t now = now_ns(), wake;
		char answers[4096];
		int r;

		if (now >= next_tick) {
			sim_gpu_tick(device->gpu, now);
			next_tick = now + TICK_NS;
		}
		wake = next_tick;
		for (size_t i = 0; i < MAX_RINGS; i++) {
			uint64_t again = run_ring(device, &device->rings[i]);

			wake = MIN(wake, again);
		}

		now = now_ns();
		(void)ppoll(fds, ELEMENTSOF(fds),
			    &(struct timespec){.tv_nsec = (long)(wake - MIN(wake, now))}, NULL);
		r = fds[0].revents ? qemu_serve(device, proxy) : 0;
		if (r < 0)
			return r;
		if (fds[1].revents && read(device->qtest, answers, sizeof(answers)) <= 0)
			return -EPIPE;
	}
}

int main(int argc, char **argv) {
	static struct device device;
	int proxy[2], qtest[2], memory, status;
	pid_t qemu;

	if (argc < 4) {
		(void)fputs(usage, stderr);
		return EXIT_USAGE;
	}
	memory = create_memory(&device, argv[1]);
	create_gpu(&device, argv[2]);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, proxy) < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, qtest) < 0)
		err(EXIT_FAILURE, "cannot create a socket");

	qemu = fork();
	if (qemu < 0)
		err(EXIT_FAILURE, "cannot start %s", argv[3]);
	if (qemu == 0)
		exec_qemu(argv + 3, argc - 3, argv[1], memory, dup(proxy[1]), dup(qtest[1]));
	(void)close(proxy[1]);
	(void)close(qtest[1]);
	(void)signal(SIGPIPE, SIG_IGN);
	device.qtest = qtest[0];

	if (serve(&device, proxy[0]) != -EPIPE)
		return EXIT_FAILURE;
	if (waitpid(qemu, &status, 0) < 0)
		err(EXIT_FAILURE, "cannot wait for %s", argv[3]);
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}
