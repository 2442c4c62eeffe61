/* SPDX-License-Identifier: MIT */
/* The PCI function: its configuration space, its two BARs and its MSI. */
#include <linux/pci_regs.h>

#include "sim/device/device.h"

#define VENDOR_AMD 0x1002
#define SUBSYSTEM_STEAM_DECK 0x0123
/* A display controller that is not VGA, so that the firmware leaves it alone. */
#define CLASS_DISPLAY_OTHER 0x038000
#define MSI_CAPABILITY 0x50
#define ROM_SIZE 0x10000
#define INTERRUPT_PIN_A 1

static uint32_t bar_size(enum pci_bar bar) {
	return bar == BAR_DOORBELLS ? 2 << 20 : REGISTER_COUNT * sizeof(uint32_t);
}

static void define(struct device *device, unsigned offset, size_t size, uint32_t value,
		   uint32_t writable) {
	memcpy(device->config + offset, &value, size);
	memcpy(device->config_writable + offset, &writable, size);
}

void pci_init(struct device *device) {
	define(device, PCI_VENDOR_ID, 2, VENDOR_AMD, 0);
	define(device, PCI_DEVICE_ID, 2, device->chip.dev_info.device_id, 0);
	define(device, PCI_COMMAND, 2, 0,
	       PCI_COMMAND_IO | PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
	define(device, PCI_STATUS, 2, PCI_STATUS_CAP_LIST, 0);
	define(device, PCI_CLASS_REVISION, 4, CLASS_DISPLAY_OTHER << 8 | SIMULATED_REVISION, 0);
	define(device, PCI_BASE_ADDRESS_2, 4, 0, -bar_size(BAR_DOORBELLS));
	define(device, PCI_BASE_ADDRESS_5, 4, 0, -bar_size(BAR_REGISTERS));
	define(device, PCI_SUBSYSTEM_VENDOR_ID, 2, VENDOR_AMD, 0);
	define(device, PCI_SUBSYSTEM_ID, 2, SUBSYSTEM_STEAM_DECK, 0);
	define(device, PCI_ROM_ADDRESS, 4, 0, -ROM_SIZE | PCI_ROM_ADDRESS_ENABLE);
	define(device, PCI_CAPABILITY_LIST, 1, MSI_CAPABILITY, 0);
	define(device, PCI_INTERRUPT_LINE, 1, 0, UINT8_MAX);
	define(device, PCI_INTERRUPT_PIN, 1, INTERRUPT_PIN_A, 0);

	define(device, MSI_CAPABILITY + PCI_CAP_LIST_ID, 1, PCI_CAP_ID_MSI, 0);
	define(device, MSI_CAPABILITY + PCI_MSI_FLAGS, 2, PCI_MSI_FLAGS_64BIT,
	       PCI_MSI_FLAGS_ENABLE);
	define(device, MSI_CAPABILITY + PCI_MSI_ADDRESS_LO, 4, 0, ~3U);
	define(device, MSI_CAPABILITY + PCI_MSI_ADDRESS_HI, 4, 0, UINT32_MAX);
	define(device, MSI_CAPABILITY + PCI_MSI_DATA_64, 2, 0, UINT16_MAX);
}

static bool is_in_config(uint32_t offset, uint32_t size) {
	return size <= sizeof(uint32_t) && offset <= PCI_CONFIG_SIZE - size;
}

uint32_t pci_config_read(const struct device *device, uint32_t offset, uint32_t size) {
	uint32_t value = 0;

	if (is_in_config(offset, size))
		memcpy(&value, device->config + offset, size);
	return value;
}

void pci_config_write(struct device *device, uint32_t offset, uint32_t size, uint32_t value) {
	if (!is_in_config(offset, size))
		return;
	for (uint32_t i = offset; i < offset + size; i++, value >>= 8)
		device->config[i] ^= (device->config[i] ^ value) & device->config_writable[i];
}

bool pci_bar_offset(const struct device *device, enum pci_bar bar, uint64_t address,
		    uint32_t *ret) {
	uint64_t offset = address - pci_config_read(device, PCI_BASE_ADDRESS_0 + 4 * bar, 4);

	if (offset >= bar_size(bar))
		return false;
	*ret = offset;
	return true;
}

/* The interrupts of QEMU's proxy need KVM. An MSI is only a write to the APIC, which qtest can make
 * under emulation too. */
void pci_send_msi(const struct device *device) {
	if (pci_config_read(device, MSI_CAPABILITY + PCI_MSI_FLAGS, 2) & PCI_MSI_FLAGS_ENABLE)
		(void)dprintf(device->qtest, "writel %#x %#x\n",
			      pci_config_read(device, MSI_CAPABILITY + PCI_MSI_ADDRESS_LO, 4),
			      pci_config_read(device, MSI_CAPABILITY + PCI_MSI_DATA_64, 2));
}
