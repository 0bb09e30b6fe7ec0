// SPDX-License-Identifier: GPL-2.0
/* kpool.ko: module parameters, set-up and unwinding. */

#include <linux/cpumask.h>
#include <linux/module.h>

#include "dev/dev.h"
#include "ops/ops.h"
#include "pool/tenants.h"
#include "sysfs/sysfs.h"

#define KPOOL_AUTO	(-1)

static int core_size = KPOOL_AUTO;
module_param(core_size, int, 0444);
MODULE_PARM_DESC(core_size, "Core workers of the pool 'default', 0 to max_size (default: one for each CPU)");

static int max_size = KPOOL_AUTO;
module_param(max_size, int, 0444);
MODULE_PARM_DESC(max_size, "Its most workers for each tenant, 1 to 4096 (default: four for each CPU, at least 16)");

static unsigned int queue_capacity = 1024;
module_param(queue_capacity, uint, 0444);
MODULE_PARM_DESC(queue_capacity, "Tasks of each tenant that may wait in it, 0 to 16777216 (default: 1024)");

static unsigned int keep_alive_ms = 60000;
module_param(keep_alive_ms, uint, 0444);
MODULE_PARM_DESC(keep_alive_ms, "How long its workers above core may be idle (default: 60000)");

static const struct kpool_registry_ops kpool_upper_layers = {
	.add = kpool_sysfs_add,
	.remove = kpool_sysfs_remove,
	.evict = kpool_dev_evict,
};

static struct kpool *__init kpool_create_default(void)
{
	struct kpool_config config = {
		.queue_capacity = queue_capacity,
		.keep_alive_ms = keep_alive_ms,
		/* Requests may sleep for hours, so none should queue while a worker can be added. */
		.flags = KPOOL_FREEZABLE | KPOOL_EAGER,
	};
	int cpus = num_online_cpus();
	struct kpool *pool;
	const char *why;

	if (max_size == KPOOL_AUTO)
		max_size = clamp(max(4 * cpus, core_size), 16, KPOOL_MAX_WORKERS);
	if (core_size == KPOOL_AUTO)
		core_size = min(cpus, max_size);
	config.core_size = core_size;
	config.max_size = max_size;

	pool = kpool_create_for_user(&config, "default", &why);
	if (why)
		pr_err("%s\n", why);
	return pool;
}

static int __init kpool_init(void)
{
	struct kpool *default_pool;
	int err;

	err = kpool_totals_init();
	if (err)
		return err;
	err = kpool_sysfs_init();
	if (err)
		goto exit_totals;
	err = kpool_registry_init(&kpool_upper_layers);
	if (err)
		goto exit_sysfs;
	err = kpool_system_init();
	if (err)
		goto exit_registry;
	default_pool = kpool_create_default();
	err = PTR_ERR_OR_ZERO(default_pool) ?: kpool_tenants_init(default_pool);
	if (err)
		goto exit_system;
	err = kpool_ops_init();
	if (err)
		goto exit_tenants;
	err = kpool_dev_init();
	if (err)
		goto exit_ops;
	return 0;

exit_ops:
	kpool_ops_exit();
exit_tenants:
	kpool_tenants_exit();
exit_system:
	kpool_system_exit();
exit_registry:
	kpool_registry_exit();
exit_sysfs:
	kpool_sysfs_exit();
exit_totals:
	kpool_totals_exit();
	return err;
}
module_init(kpool_init);

static void __exit kpool_exit(void)
{
	kpool_dev_exit();
	kpool_ops_exit();
	kpool_tenants_exit();
	kpool_system_exit();
	kpool_registry_exit();
	kpool_sysfs_exit();
	kpool_totals_exit();
}
module_exit(kpool_exit);

MODULE_DESCRIPTION("Thread pool executor for drivers and programs");
MODULE_LICENSE("GPL");
