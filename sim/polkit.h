/* SPDX-License-Identifier: MIT */
/* The policies of the stand-in polkit. */
#pragma once

enum polkit_policy {
	POLKIT_ALLOW,
	POLKIT_DENY,
	POLKIT_DENY_ANY,  /* refuses the actions that end in "-any" */
	POLKIT_DENY_OWN,  /* and those that end in "-own" */
	POLKIT_CHALLENGE, /* allows if it may ask for a password */
	POLKIT_ABSENT,    /* does not run */
	POLKIT_POLICY_COUNT,
};

static const char *const polkit_policy_names[POLKIT_POLICY_COUNT] = {
	"allow", "deny", "deny-any", "deny-own", "challenge", "absent",
};

#define POLKIT_NAME "org.freedesktop.PolicyKit1"
#define POLKIT_MAX_DELAY_MS 3600000
