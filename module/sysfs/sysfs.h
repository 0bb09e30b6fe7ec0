/* SPDX-License-Identifier: GPL-2.0 */
/* /sys/class/kpool */
#ifndef KPOOL_SYSFS_H
#define KPOOL_SYSFS_H

#include <linux/device.h>

#include "../pool/tables.h"
#include "../pool/tenants.h"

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
void *kpool_sysfs_add(struct kpool *pool);
void kpool_sysfs_remove(void *node);

/* The file of a row in one of the tables. */
struct kpool_file {
	struct device_attribute attr;
	const void *row;
};

/* Room for the files of one table, and the NULL after them. */
struct kpool_files {
	unsigned int count;
	struct kpool_file files[31];
	struct attribute *attrs[32];
};

static inline const void *kpool_row_of(const struct attribute *attr)
{
	return container_of(attr, struct kpool_file, attr.attr)->row;
}

static inline void kpool_add_file(struct kpool_files *files, const struct device_attribute *attr,
				  const char *name, const void *row)
{
	struct kpool_file *file = &files->files[files->count];

	if (WARN_ON(files->count == ARRAY_SIZE(files->files)))
		return;
	*file = (struct kpool_file){ *attr, row };
	file->attr.attr.name = name;
	sysfs_attr_init(&file->attr.attr);
	files->attrs[files->count++] = &file->attr.attr;
}

void kpool_make_setting_files(void);
void kpool_make_counter_files(void);

extern const struct attribute_group kpool_settings_group;
extern const struct attribute_group kpool_counters_group;
extern const struct attribute_group kpool_latency_group;

/* Each appends its files' lines of a snapshot at @at, and returns the new length. */
int kpool_emit_settings(struct kpool *pool, char *buf, int at);
int kpool_emit_counters(const struct kpool_stats *stats, char *buf, int at);
int kpool_emit_latency(struct kpool *pool, char *buf, int at);

#endif /* KPOOL_SYSFS_H */
