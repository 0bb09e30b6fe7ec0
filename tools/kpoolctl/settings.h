/* SPDX-License-Identifier: GPL-2.0 */
/* One pool, as a command or a line of a file asks for it. */
#ifndef KPOOLCTL_SETTINGS_H
#define KPOOLCTL_SETTINGS_H

#include <libkpool.h>

/* Those that a plan can have, and that no retune changes. */
#define CREATION_FLAGS	(KPOOL_NO_POLL | KPOOL_LOCAL)
/* Every field of a plan's settings. */
#define ALL_FIELDS	(2 * KPOOL_SET_STALL - 1)

struct plan {
	char name[KPOOL_NAME_MAX + 1];
	struct kpool_settings settings;
	struct kpool_limits limits;
	unsigned int fields;	/* those that a retune changes: at first, those that were given */
	bool prestart;
};

/* What is not given gets its value for a new pool. */
void parse_plan(int argc, char **argv, struct plan *plan);
/* Has the sizes, keep-alive and eagerness that were not given come from @base instead. */
void plan_from(struct plan *plan, const struct kpool_settings *base);

/* These explain a failure, and return the exit status. */
int create_as_planned(int fd, const struct plan *plan);
int retune_as_planned(int fd, const struct plan *plan);

/* limits.c. A bad value ends the program. */
void take_nice(struct kpool_limits *limits, const char *text);
void take_cpus(struct kpool_limits *limits, const char *text);
void take_cgroup(struct kpool_limits *limits, const char *text);
void take_group(struct kpool_limits *limits, const char *text);
/* Returns their fields. */
unsigned int limits_that_differ(const struct kpool_limits *a, const struct kpool_limits *b);

/* conf.c: returns how many pools the file names. A fault in it ends the program. */
int read_plans(const char *path, struct plan plans[KPOOL_MAX_USER_POOLS]);

#endif /* KPOOLCTL_SETTINGS_H */
