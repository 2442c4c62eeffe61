/* SPDX-License-Identifier: MIT */
#include <dirent.h>
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <stdio.h>
#include <xf86drm.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/vgem_fence.h"

/* Debian's kernel headers lack vgem's. */
struct vgem_fence_attach {
	uint32_t handle, flags, out_fence, pad;
};
#define VGEM_FENCE_ATTACH DRM_IOWR(DRM_COMMAND_BASE + 1, struct vgem_fence_attach)
#define VGEM_FENCE_WRITE 1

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

int vgem_fence_probe(struct error *error) {
	struct node node;
	int r;

	r = find_node(&node, error);
	if (r < 0)
		return r;
	if (faccessat(AT_FDCWD, node.path, R_OK | W_OK, AT_EACCESS) < 0)
		return error_errno(error, -errno, "cannot use vgem's %s", node.path);
	return 0;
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
