/* SPDX-License-Identifier: GPL-2.0 */
/* /sys/class/kpool */
#ifndef KPOOL_SYSFS_H
#define KPOOL_SYSFS_H

#include <linux/device.h>

#include "../core/core.h"

/* A pool's directory. */
struct kpool_node {
	struct device dev;
	struct kpool *pool;
	struct wait_queue_entry wait;	/* on the pool's events */
	struct kernfs_node *state_file;
	enum kpool_state state;		/* the last that pollers were told of */
};

static inline struct kpool *kpool_of_dev(struct device *dev)
{
	return container_of(dev, struct kpool_node, dev)->pool;
}

int kpool_sysfs_init(void);
void kpool_sysfs_exit(void);

/* The pool must outlive the node. Removal waits for readers and writers. */
struct kpool_node *kpool_sysfs_add(struct kpool *pool);
void kpool_sysfs_remove(struct kpool_node *node);

extern const struct attribute_group kpool_settings_group;
extern const struct attribute_group kpool_counters_group;
extern const struct attribute_group kpool_latency_group;

/* Each appends its files' lines of a snapshot at @at, and returns the new length. */
int kpool_emit_settings(struct kpool *pool, char *buf, int at);
int kpool_emit_counters(const struct kpool_stats *stats, char *buf, int at);
int kpool_emit_latency(struct kpool *pool, char *buf, int at);

#endif /* KPOOL_SYSFS_H */
