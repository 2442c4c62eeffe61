/* SPDX-License-Identifier: MIT */
/* The power controller. It agrees to every message, and keeps the clocks at their peak. */
#include "sim/device/device.h"

#define MESSAGE MP1_C2PMSG(66)
#define ARGUMENT MP1_C2PMSG(82)
#define RESPONSE MP1_C2PMSG(90)
#define RESULT_OK 1

enum message {
	GET_SMU_VERSION = 0x02,
	GET_DRIVER_IF_VERSION = 0x03,
	SET_DRIVER_DRAM_ADDR_HIGH = 0x10,
	SET_DRIVER_DRAM_ADDR_LOW = 0x11,
	TRANSFER_TABLE_SMU_TO_DRAM = 0x12,
	GFX_DEVICE_DRIVER_RESET = 0x14,
	GET_ENABLED_SMU_FEATURES = 0x15,
	GET_FAST_PPT_LIMIT = 0x4b,
	GET_SLOW_PPT_LIMIT = 0x4c,
};

#define TABLE_DPM_CLOCKS 4
#define TABLE_SMU_METRICS 7

#define SMU_VERSION 0x043f3e00
#define DRIVER_IF_VERSION 3
#define POWER_LIMIT_MW 15000
#define MIN_SHADER_MHZ 200
/* The CPU's clock control, which is bit 0, and that of the GPU's, the SoC's and the fabric's. */
#define ENABLED_FEATURES 0xfe801

#define CLOCK_LEVELS 7
#define VCN_LEVELS 5
#define FABRIC_LEVELS 4

/* The kernel's DpmClocks_t. */
struct dpm_clocks {
	uint32_t soc_clocks[6][CLOCK_LEVELS];
	uint32_t vcn_clocks[VCN_LEVELS][2];
	uint32_t soc_voltages[8];
	struct {
		uint32_t fabric_mhz, memory_mhz, voltage;
	} fabric[FABRIC_LEVELS];
	uint32_t min_shader_mhz, max_shader_mhz;
	uint8_t n_levels[8];
};

/* The start of its SmuMetrics_t. */
struct metrics {
	uint16_t shader_mhz, soc_mhz, vcn_mhz[2], memory_mhz;
	uint16_t unused[123];
};

void smu_init(struct device *device) {
	device->registers[RESPONSE] = RESULT_OK;
}

static uint32_t level_mhz(unsigned level) {
	return 400 + 50 * level;
}

static void give_clocks(struct device *device) {
	struct dpm_clocks table = {
		.min_shader_mhz = MIN_SHADER_MHZ,
		.max_shader_mhz = device->chip.sclk_mhz,
		.n_levels = {FABRIC_LEVELS, CLOCK_LEVELS, CLOCK_LEVELS, CLOCK_LEVELS, CLOCK_LEVELS,
			     VCN_LEVELS},
	};

	for (unsigned i = 0; i < ELEMENTSOF(table.soc_clocks); i++)
		for (unsigned level = 0; level < CLOCK_LEVELS; level++)
			table.soc_clocks[i][level] = level_mhz(level);
	for (unsigned level = 0; level < VCN_LEVELS; level++)
		table.vcn_clocks[level][0] = table.vcn_clocks[level][1] = level_mhz(level);
	/* These levels go from the fastest to the slowest. */
	for (unsigned level = 0; level < FABRIC_LEVELS; level++)
		table.fabric[level].fabric_mhz = table.fabric[level].memory_mhz =
			device->chip.mclk_mhz / (level + 1);
	gmc_write(device, 0, device->smu_table_address, &table, sizeof(table));
}

static void give_table(struct device *device, unsigned id) {
	const struct metrics metrics = {.shader_mhz = device->chip.sclk_mhz,
					.memory_mhz = device->chip.mclk_mhz};

	if (id == TABLE_DPM_CLOCKS)
		give_clocks(device);
	if (id == TABLE_SMU_METRICS)
		gmc_write(device, 0, device->smu_table_address, &metrics, sizeof(metrics));
}

static void reset(struct device *device) {
	memset(device->rings, 0, sizeof(device->rings));
	device->registers[CP_HQD_ACTIVE] = 0;
	sim_gpu_reset(device->gpu);
}

static uint32_t answer(struct device *device, enum message message, uint32_t argument) {
	uint64_t *table = &device->smu_table_address;

	switch (message) {
	case GET_SMU_VERSION:
		return SMU_VERSION;
	case GET_DRIVER_IF_VERSION:
		return DRIVER_IF_VERSION;
	case GET_ENABLED_SMU_FEATURES:
		/* The argument chooses one half of a mask of 64 bits. */
		return argument == 0 ? ENABLED_FEATURES : 0;
	case GET_FAST_PPT_LIMIT:
	case GET_SLOW_PPT_LIMIT:
		return POWER_LIMIT_MW;
	case SET_DRIVER_DRAM_ADDR_HIGH:
		*table = qword((const uint32_t[]){*table, argument});
		break;
	case SET_DRIVER_DRAM_ADDR_LOW:
		*table = qword((const uint32_t[]){argument, *table >> 32});
		break;
	case TRANSFER_TABLE_SMU_TO_DRAM:
		give_table(device, field(argument, 15, 0));
		break;
	case GFX_DEVICE_DRIVER_RESET:
		reset(device);
		break;
	}
	return argument;
}

void smu_register_written(struct device *device, uint32_t offset, uint32_t before) {
	uint32_t *registers = device->registers;

	if (offset != MESSAGE)
		return;
	registers[ARGUMENT] = answer(device, registers[MESSAGE], registers[ARGUMENT]);
	registers[RESPONSE] = RESULT_OK;
}
