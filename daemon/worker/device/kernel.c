/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <sys/utsname.h>

#include "common/util/io.h"
#include "daemon/worker/device/kernel.h"

#define LAST_PATCH 0xfff
#define LAST_MINOR 0x3ff

/* The releases that have had a DRM version, up to that number. Stable series take some of the
 * changes that raise it: 6.12 began with 3.59, and now has 3.61. */
static const struct {
	unsigned drm_minor;
	uint32_t oldest, newest;
} releases[] = {
	{48, 0, KERNEL(6, 0, LAST_PATCH)},
	{49, KERNEL(6, 1, 0), KERNEL(6, 2, LAST_PATCH)},
	{52, KERNEL(6, 3, 0), KERNEL(6, 4, LAST_PATCH)},
	{54, KERNEL(6, 5, 0), KERNEL(6, 6, LAST_PATCH)},
	{56, KERNEL(6, 7, 0), KERNEL(6, 7, LAST_PATCH)},
	{57, KERNEL(6, 8, 0), KERNEL(6, 10, LAST_PATCH)},
	{58, KERNEL(6, 11, 0), KERNEL(6, 11, LAST_PATCH)},
	{61, KERNEL(6, 11, 0), KERNEL(6, 14, LAST_PATCH)},
	{63, KERNEL(6, 14, 0), KERNEL(6, 15, LAST_PATCH)},
	{UINT32_MAX, KERNEL(6, 16, 0), KERNEL_FUTURE},
};

static uint32_t parse_release(char *text) {
	unsigned long parts[3] = {0};

	for (size_t i = 0; i < ELEMENTSOF(parts) && (i == 0 || *text++ == '.'); i++)
		parts[i] = strtoul(text, &text, 10);
	return KERNEL(parts[0], parts[1] & LAST_MINOR, parts[2] & LAST_PATCH);
}

struct kernel kernel_running(void) {
	struct kernel kernel;
	struct utsname names;

	(void)uname(&names);
	kernel.version = parse_release(names.release);
	(void)snprintf(kernel.release, sizeof(kernel.release), "%s", names.release);
	return kernel;
}

struct driver_version driver_version_of(unsigned drm_minor) {
	struct kernel kernel = kernel_running();
	_cleanup_free_ char *module = NULL;
	struct driver_version driver = {0};
	uint32_t stated;
	size_t row = 0;

	while (releases[row].drm_minor < drm_minor)
		row++;
	driver.oldest = releases[row].oldest;
	driver.newest = releases[row].newest;

	/* Only AMD's own module has a version, and that begins with the release that it is based
	 * on. */
	driver.out_of_tree =
		read_file_at(AT_FDCWD, "/sys/module/amdgpu/version", KIB, &module, NULL) >= 0;
	stated = driver.out_of_tree ? parse_release(module) : kernel.version;
	if (stated >= driver.oldest && stated <= driver.newest)
		driver.oldest = driver.newest = stated;

	if (driver.oldest == kernel.version)
		(void)snprintf(driver.name, sizeof(driver.name), "Linux %s", kernel.release);
	else
		(void)snprintf(driver.name, sizeof(driver.name), "amdgpu 3.%u on Linux %s",
			       drm_minor, kernel.release);
	return driver;
}
