/* SPDX-License-Identifier: MIT */
#include <dirent.h>
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <xf86drm.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/log.h"
#include "daemon/undo_log.h"
#include "daemon/vgem_fence.h"

/* Debian's kernel headers lack vgem's. */
struct vgem_fence_attach {
	uint32_t handle, flags, out_fence, pad;
};
#define VGEM_FENCE_ATTACH DRM_IOWR(DRM_COMMAND_BASE + 1, struct vgem_fence_attach)
#define VGEM_FENCE_WRITE 1

#define LOAD_TIMEOUT_S 20

struct node {
	char path[sizeof("/dev/dri/") + NAME_MAX];
};

/* Goes by sysfs, since opening a real card's node could make us its master. */
static int find_node(struct node *ret, struct error *error) {
	static const char *const homes[] = {"/sys/devices/platform/vgem/drm",
					    "/sys/devices/faux/vgem/drm"};

	for (size_t i = 0; i < ELEMENTSOF(homes); i++) {
		_cleanup_(closedirp) DIR *directory = opendir(homes[i]);
		const struct dirent *entry;

		while (directory && (entry = readdir(directory)))
			if (startswith(entry->d_name, "card")) {
				(void)snprintf(ret->path, sizeof(ret->path), "/dev/dri/%s",
					       entry->d_name);
				return 0;
			}
	}
	return error_set(error, -ENOENT, "the vgem module is not loaded");
}

/* The service may not load modules. A connection to sqttd-vgem.socket makes systemd run modprobe,
 * whose output comes back. Loaded at boot, vgem could take the GPU's device numbers. */
static struct sockaddr_un loader_address(void) {
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	(void)snprintf(address.sun_path, sizeof(address.sun_path), "%s-vgem.socket",
		       undo_log_directory());
	return address;
}

static bool awaits_loading(void) {
	struct node node;

	return find_node(&node, NULL) < 0 && access(loader_address().sun_path, F_OK) == 0;
}

static int check_node(struct error *error) {
	struct node node;
	int r;

	r = find_node(&node, error);
	if (r < 0)
		return r;
	if (faccessat(AT_FDCWD, node.path, R_OK | W_OK, AT_EACCESS) < 0)
		return error_errno(error, -errno, "cannot use vgem's %s", node.path);
	return 0;
}

int vgem_probe(struct error *error) {
	return awaits_loading() ? 0 : check_node(error);
}

static int run_loader(struct error *error) {
	_cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct timeval timeout = {.tv_sec = LOAD_TIMEOUT_S};
	struct sockaddr_un address = loader_address();
	_cleanup_free_ char *output = NULL;
	struct node node;
	int r;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return error_errno(error, -errno, "cannot ask %s to load vgem", address.sun_path);
	r = read_all(fd, 64 * KIB, &output, NULL);
	if (find_node(&node, NULL) >= 0)
		return 0;
	if (r < 0)
		return error_errno(error, r == -EAGAIN ? -ETIMEDOUT : r, "cannot load vgem");
	output[strcspn(output, "\n")] = '\0';
	return error_set(error, -ENOENT, "cannot load the vgem module: %s",
			 output[0] ? text_sanitize(output) : "modprobe gave no reason");
}

int vgem_load(struct error *error) {
	int r = awaits_loading() ? LOG_CALL(run_loader(error), "load vgem") : 0;

	return r < 0 ? r : check_node(error);
}

int vgem_fence_create(int *ret_vgem, int *ret_fence, struct error *error) {
	struct drm_mode_create_dumb buffer = {.width = 1, .height = 1, .bpp = 32};
	struct vgem_fence_attach attach = {.flags = VGEM_FENCE_WRITE};
	struct dma_buf_export_sync_file export = {.flags = DMA_BUF_SYNC_READ};
	_cleanup_close_ int fence = -EBADF, shared = -EBADF;
	struct node node;
	int r;

	r = find_node(&node, error);
	if (r < 0)
		return r;
	fence = open(node.path, O_RDWR | O_CLOEXEC);
	if (fence < 0)
		return error_errno(error, -errno, "cannot open vgem's %s", node.path);

	if (drmIoctl(fence, DRM_IOCTL_MODE_CREATE_DUMB, &buffer) < 0 ||
	    drmPrimeHandleToFD(fence, buffer.handle, DRM_CLOEXEC, &shared) < 0)
		return error_errno(error, -errno, "cannot make a vgem buffer");
	attach.handle = buffer.handle;
	if (drmIoctl(fence, VGEM_FENCE_ATTACH, &attach) < 0 ||
	    drmIoctl(shared, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &export) < 0)
		return error_errno(error, -errno, "cannot make a vgem fence");

	*ret_vgem = TAKE_FD(fence);
	*ret_fence = export.fd;
	return 0;
}
