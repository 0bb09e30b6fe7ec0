/* SPDX-License-Identifier: GPL-2.0 */
/* Starting and joining a pool's threads, and the list of them. */
#ifndef KPOOL_MANAGER_H
#define KPOOL_MANAGER_H

#include <linux/mutex.h>

#include "worker.h"

struct kpool_manager {
	struct kpool_base base;
	/*
	 * Guards the list, and orders changes of the workers' attributes. It is taken after the
	 * CPU hotplug lock. No worker takes it, and nothing allocates under it.
	 */
	struct mutex mutex;
	/* Taken around that and the hotplug lock, to change the list or the cgroup of a movable pool. */
	struct mutex moving;
	bool stopped;			/* under that: the pool is destroyed, and takes no anchor */
	struct list_head workers;
	unsigned int next_id;		/* the starter's alone */
	struct hlist_node hotplug;
};

int kpool_manager_setup(void);
void kpool_manager_teardown(void);

void kpool_manager_init(struct kpool_manager *manager);
int kpool_manager_start(struct kpool_manager *manager);
void kpool_manager_stop(struct kpool_manager *manager);
void kpool_manager_apply(struct kpool_manager *manager, unsigned int fields);
int kpool_manager_move(struct kpool_manager *manager, struct kpool_anchor **anchor);

#endif /* KPOOL_MANAGER_H */
