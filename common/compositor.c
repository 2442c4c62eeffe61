/* SPDX-License-Identifier: MIT */
#include "common/compositor.h"
#include "common/util/text.h"

/* These are compared with comm, which the kernel cuts to 15 bytes. */
static const char *const compositors[] = {
	"X",         "Xorg",         "Xwayland",    "Hyprland", "budgie-wm",      "cage",
	"cinnamon",  "compiz",       "cosmic-comp", "dwl",      "enlightenment",  "gala",
	"gamescope", "gamescope-wl", "gnome-shell", "kwin",     "kwin_wayland",   "kwin_x11",
	"labwc",     "mangoapp",     "marco",       "muffin",   "mutter",         "niri",
	"phoc",      "picom",        "plasmashell", "river",    "steamwebhelper", "sway",
	"wayfire",   "weston",       "xfwm4",
};

bool is_compositor_name(const char *name) {
	/* Mesa names its threads after the program, as in "weston:cs0". */
	size_t length = strcspn(name, ":");

	for (size_t i = 0; i < ELEMENTSOF(compositors); i++)
		if (strlen(compositors[i]) == length && strncmp(name, compositors[i], length) == 0)
			return true;
	return false;
}
