// SPDX-License-Identifier: GPL-2.0
/* A pool's directory in /sys/class/kpool, and the files about the pool as a whole. */

#include <linux/slab.h>

#include "sysfs.h"

static const char *const kpool_state_names[] = {
	[KPOOL_RUNNING] = "running",
	[KPOOL_SHUTDOWN] = "shutdown",
	[KPOOL_STOP] = "stop",
	[KPOOL_TIDYING] = "tidying",
	[KPOOL_TERMINATED] = "terminated",
};

static const char *kpool_owner_name(const struct kpool *pool)
{
	return kpool_owner(pool) == KPOOL_OWNER_USER ? "user" : "driver";
}

static ssize_t state_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", kpool_state_names[kpool_state(kpool_of_dev(dev))]);
}
static DEVICE_ATTR_RO(state);

static ssize_t owner_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", kpool_owner_name(kpool_of_dev(dev)));
}
static DEVICE_ATTR_RO(owner);

/* The one file with many values: only counters that are read together add up. */
static ssize_t snapshot_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct kpool *pool = kpool_of_dev(dev);
	struct kpool_stats stats;
	int len;

	kpool_total_stats(pool, &stats);
	len = sysfs_emit(buf, "state %s\nowner %s\n", kpool_state_names[stats.state],
			 kpool_owner_name(pool));
	len = kpool_emit_settings(pool, buf, len);
	len = kpool_emit_counters(&stats, buf, len);
	return kpool_emit_latency(pool, buf, len);
}
static DEVICE_ATTR_RO(snapshot);

static struct attribute *kpool_pool_attrs[] = {
	&dev_attr_state.attr,
	&dev_attr_owner.attr,
	&dev_attr_snapshot.attr,
	NULL
};

static const struct attribute_group kpool_pool_group = { .attrs = kpool_pool_attrs };

static const struct attribute_group *kpool_groups[] = {
	&kpool_pool_group,
	&kpool_settings_group,
	&kpool_counters_group,
	&kpool_latency_group,
	NULL
};

static void kpool_node_release(struct device *dev)
{
	kfree(container_of(dev, struct kpool_node, dev));
}

static struct class kpool_class = {
	.name = "kpool",
	.dev_groups = kpool_groups,
	.dev_release = kpool_node_release,
};

static int kpool_node_event(struct wait_queue_entry *wait, unsigned int mode, int flags, void *key)
{
	struct kpool_node *node = container_of(wait, struct kpool_node, wait);
	enum kpool_state state = kpool_state(node->pool);

	if (node->state != state) {
		node->state = state;
		sysfs_notify_dirent(node->state_file);
	}
	return 0;
}

void *kpool_sysfs_add(struct kpool *pool)
{
	struct kpool_node *node = kzalloc(sizeof(*node), GFP_KERNEL);
	int err;

	if (!node)
		return ERR_PTR(-ENOMEM);

	node->pool = pool;
	node->state = KPOOL_RUNNING;
	device_initialize(&node->dev);
	node->dev.class = &kpool_class;
	device_set_pm_not_required(&node->dev);
	err = dev_set_name(&node->dev, "%s", kpool_name(pool)) ?: device_add(&node->dev);
	if (err) {
		put_device(&node->dev);
		return ERR_PTR(err);
	}

	/* States change in atomic context, where sysfs_notify() cannot look the file up. */
	node->state_file = sysfs_get_dirent(node->dev.kobj.sd, "state");
	init_waitqueue_func_entry(&node->wait, kpool_node_event);
	add_wait_queue(kpool_events(pool), &node->wait);
	return node;
}

void kpool_sysfs_remove(void *shown)
{
	struct kpool_node *node = shown;

	remove_wait_queue(kpool_events(node->pool), &node->wait);
	sysfs_put(node->state_file);
	device_unregister(&node->dev);
}

int kpool_sysfs_init(void)
{
	kpool_make_setting_files();
	kpool_make_counter_files();
	return class_register(&kpool_class);
}

void kpool_sysfs_exit(void)
{
	class_unregister(&kpool_class);
}
