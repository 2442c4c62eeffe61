/* SPDX-License-Identifier: MIT */
/* The protocol of QEMU's x-pci-proxy-dev, as of QEMU 7.2. It is private to QEMU, and may change. */
#include <sys/socket.h>

#include "sim/device/device.h"

enum command {
	SYNC_SYSMEM,
	ANSWER,
	CONFIG_WRITE,
	CONFIG_READ,
	BAR_WRITE,
	BAR_READ,
	SET_IRQFD,
	DEVICE_RESET,
};

struct message {
	uint32_t command;
	uint64_t size;
	union {
		uint64_t answer;
		struct {
			uint32_t offset, value, size;
		} config;
		struct {
			uint64_t address, value;
		} bar;
		uint8_t bytes[256];
	};
};

#define HEADER_SIZE offsetof(struct message, bytes)

/* Descriptors that come along are dropped, since the guest's memory is mapped already. */
static int receive(int connection, void *data, size_t size) {
	return size == 0 || recv(connection, data, size, MSG_WAITALL) == (ssize_t)size ? 0 : -EPIPE;
}

static uint64_t access_bar(struct device *device, const struct message *message) {
	bool write = message->command == BAR_WRITE;
	uint32_t offset;

	if (pci_bar_offset(device, BAR_REGISTERS, message->bar.address, &offset)) {
		if (!write)
			return mmio_read(device, offset / sizeof(uint32_t));
		mmio_write(device, offset / sizeof(uint32_t), message->bar.value);
	} else if (write && pci_bar_offset(device, BAR_DOORBELLS, message->bar.address, &offset)) {
		ring_doorbell(device, offset / sizeof(uint32_t), message->bar.value);
	}
	return 0;
}

int qemu_serve(struct device *device, int connection) {
	struct message message = {0}, reply = {ANSWER, sizeof(reply.answer)};
	int r;

	r = receive(connection, &message, HEADER_SIZE);
	if (r < 0)
		return r;
	if (message.command > DEVICE_RESET || message.size > sizeof(message.bytes))
		return say(-EPROTO, "this QEMU speaks another protocol than QEMU 7.2");
	r = receive(connection, message.bytes, message.size);
	if (r < 0)
		return r;

	switch (message.command) {
	case SYNC_SYSMEM:
	case SET_IRQFD:
		return 0;
	case CONFIG_WRITE:
		pci_config_write(device, message.config.offset, message.config.size,
				 message.config.value);
		break;
	case CONFIG_READ:
		reply.answer = pci_config_read(device, message.config.offset, message.config.size);
		break;
	case BAR_WRITE:
	case BAR_READ:
		reply.answer = access_bar(device, &message);
		break;
	default:
		break;
	}
	return send(connection, &reply, HEADER_SIZE + reply.size, MSG_NOSIGNAL) < 0 ? -EPIPE : 0;
}
