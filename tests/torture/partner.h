/* SPDX-License-Identifier: GPL-2.0 */
/* The torture's half in user space: processes that share a page of tallies. */
#ifndef PARTNER_H
#define PARTNER_H

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <libkpool.h>

/* No pool that the partner makes or retunes goes above these. */
#define MAX_SIZE	8
#define MAX_CAPACITY	32

#define HASHED_FILE	"/tmp/torture-abc"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

extern struct shared {
	atomic_bool stop;
	atomic_ulong taken, completed, cancels, kills, snapshots, writes, destroys, stale_files;
	atomic_ulong timeouts, cgroups;
} *shared;

#define check(condition, format, ...)							\
do {											\
	if (!(condition)) {								\
		printf("# %s:%d: " format "\n", __FILE__, __LINE__, ##__VA_ARGS__);	\
		exit(1);								\
	}										\
} while (0)

static inline unsigned int below(unsigned int limit)
{
	return random() % limit;
}

static inline bool one_in(unsigned int n)
{
	return !below(n);
}

const char *some_pool(void);
void client_session(void);

#endif /* PARTNER_H */
