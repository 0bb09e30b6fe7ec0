// SPDX-License-Identifier: GPL-2.0
/* Pools by name: creating, finding and destroying them. */

#include <linux/ctype.h>
#include <linux/export.h>
#include <linux/slab.h>

#include "registry.h"
#include "stats/sysfs.h"

/* Listed from before its directory appears until that is gone, to keep the name. */
struct kpool_entry {
	struct list_head link;
	struct kpool *pool;
	struct kpool_node *node;
	bool live;		/* can be found: creation has succeeded */
};

/* Guards the list and ->live. Nothing is allocated or waited for under it. */
static DEFINE_MUTEX(kpool_registry_mutex);
static LIST_HEAD(kpool_entries);	/* sorted by name */

static void (*kpool_evict)(struct kpool *pool) __ro_after_init;

static bool kpool_name_valid(const char *name)
{
	size_t len = strnlen(name, KPOOL_NAME_MAX + 1), i;

	for (i = 0; i < len; i++)
		if (!(isascii(name[i]) && isalnum(name[i])) && !(i && strchr("_.:@+-", name[i])))
			return false;
	return len && len <= KPOOL_NAME_MAX;
}

static int kpool_reserve_name(struct kpool_entry *entry)
{
	struct kpool_entry *next;
	int order = 1;

	mutex_lock(&kpool_registry_mutex);
	list_for_each_entry(next, &kpool_entries, link) {
		order = strcmp(kpool_name(next->pool), kpool_name(entry->pool));
		if (order >= 0)
			break;
	}
	if (order)
		list_add_tail(&entry->link, &next->link);
	mutex_unlock(&kpool_registry_mutex);
	return order ? 0 : -EEXIST;
}

static void kpool_release_name(struct kpool_entry *entry)
{
	mutex_lock(&kpool_registry_mutex);
	list_del(&entry->link);
	mutex_unlock(&kpool_registry_mutex);
}

struct kpool *kpool_register(const struct kpool_config *config, const char *name,
			     enum kpool_owner owner, const char **why)
{
	struct kpool_entry *entry;
	struct kpool *pool;
	int err = -ENOMEM;

	*why = NULL;
	if (!kpool_name_valid(name)) {
		*why = "name must be 1 to 63 of A-Za-z0-9_.:@+- and start with a letter or digit";
		return ERR_PTR(-EINVAL);
	}
	pool = kpool_alloc(config, name, owner, why);
	if (IS_ERR(pool))
		return pool;

	entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		goto put;
	entry->pool = pool;
	err = kpool_reserve_name(entry);
	if (err)
		goto free;
	entry->node = kpool_sysfs_add(pool);
	err = PTR_ERR_OR_ZERO(entry->node);
	if (err)
		goto release;
	err = kpool_start(pool);
	if (err)
		goto remove;

	mutex_lock(&kpool_registry_mutex);
	entry->live = true;
	mutex_unlock(&kpool_registry_mutex);
	return pool;

remove:
	kpool_sysfs_remove(entry->node);
release:
	kpool_release_name(entry);
free:
	kfree(entry);
put:
	kpool_put(pool);
	return ERR_PTR(err);
}

__printf(2, 0)
static struct kpool *kpool_vcreate(const struct kpool_config *config, const char *namefmt,
				   va_list args)
{
	char name[KPOOL_NAME_MAX + 2];	/* one more, so that a long name stays too long */
	struct kpool *pool;
	const char *why;

	vsnprintf(name, sizeof(name), namefmt, args);
	pool = kpool_register(config, name, KPOOL_OWNER_DRIVER, &why);
	if (why)
		pr_notice_ratelimited("kpool: %*pE: %s\n", (int)strlen(name), name, why);
	return pool;
}

/**
 * kpool_create() - create a pool
 * @config: its settings; see KPOOL_FIXED(), KPOOL_CACHED() and KPOOL_ORDERED()
 * @namefmt: printf format of its name: unique, 1 to 63 of ``A-Za-z0-9_.:@+-``, and
 *	starting with a letter or digit
 * @...: arguments for @namefmt
 *
 * It has no worker until work comes; but a %KPOOL_MEM_RECLAIM pool starts one, and
 * calls its worker_start hook, before this returns.
 *
 * Context: Process context; sleeps. Takes the CPU hotplug lock for reading.
 * Return: The pool, or an ERR_PTR(): %-EINVAL, and the kernel log names the
 * setting; %-EEXIST; %-ENOMEM; or why a reclaim pool's worker did not start.
 */
struct kpool *kpool_create(const struct kpool_config *config, const char *namefmt, ...)
{
	struct kpool *pool;
	va_list args;

	va_start(args, namefmt);
	pool = kpool_vcreate(config, namefmt, args);
	va_end(args);
	return pool;
}
EXPORT_SYMBOL_GPL(kpool_create);

static void kpool_devm_destroy(void *pool)
{
	kpool_destroy(pool);
}

/**
 * devm_kpool_create() - create a pool that is destroyed when a driver detaches
 * @dev: the device
 * @config: as for kpool_create()
 * @namefmt: as for kpool_create()
 * @...: arguments for @namefmt
 *
 * Managed resources go in reverse order: create the pool after what its tasks
 * use, and before what submits to it.
 *
 * Context: As kpool_create().
 * Return: As kpool_create().
 */
struct kpool *devm_kpool_create(struct device *dev, const struct kpool_config *config,
				const char *namefmt, ...)
{
	struct kpool *pool;
	va_list args;
	int err;

	va_start(args, namefmt);
	pool = kpool_vcreate(config, namefmt, args);
	va_end(args);
	if (IS_ERR(pool))
		return pool;

	err = devm_add_action_or_reset(dev, kpool_devm_destroy, pool);
	return err ? ERR_PTR(err) : pool;
}
EXPORT_SYMBOL_GPL(devm_kpool_create);

static struct kpool_entry *kpool_entry_of(struct kpool *pool)
{
	struct kpool_entry *entry, *found = NULL;

	mutex_lock(&kpool_registry_mutex);
	list_for_each_entry(entry, &kpool_entries, link)
		if (entry->pool == pool)
			found = entry;
	mutex_unlock(&kpool_registry_mutex);
	return found;
}

/**
 * kpool_destroy() - shut a pool down, wait for its tasks and threads, and free it
 * @pool: the pool; NULL and an ERR_PTR() are ignored
 *
 * Queued tasks still run; call kpool_shutdown_now() first to end them instead.
 * Programs' requests on a %KPOOL_USER_SUBMIT pool are cancelled and interrupted.
 * Afterwards no task, done or hook of the pool is running. Threads that are asleep
 * in a wait or a submit on the pool wake up safely, but no new call may begin.
 *
 * Context: Process context; sleeps, and takes the CPU hotplug lock for reading.
 * Never from the pool's own tasks or callbacks, nor for a %KPOOL_FREEZABLE pool
 * from a device's power management callback.
 */
void kpool_destroy(struct kpool *pool)
{
	struct kpool_entry *entry;

	if (IS_ERR_OR_NULL(pool) ||
	    WARN(kpool_inside(pool), "kpool: %s cannot destroy itself\n", kpool_name(pool)))
		return;

	entry = kpool_entry_of(pool);
	if (!entry)
		return;
	/* Or a program's day-long sleep would keep the driver from leaving. */
	if (kpool_fixed_flags(pool) & KPOOL_USER_SUBMIT) {
		kpool_shutdown(pool);
		kpool_evict(pool);
	}
	/* The directory goes last, so that a destroy that hangs can be looked into. */
	kpool_retire(pool);
	kpool_sysfs_remove(entry->node);
	kpool_release_name(entry);
	kfree(entry);
	kpool_put(pool);
}
EXPORT_SYMBOL_GPL(kpool_destroy);

static struct kpool *kpool_lookup(const char *name, bool after)
{
	struct kpool_entry *entry;
	struct kpool *pool = NULL;

	mutex_lock(&kpool_registry_mutex);
	list_for_each_entry(entry, &kpool_entries, link) {
		int order = strcmp(kpool_name(entry->pool), name);

		if (entry->live && (after ? order > 0 : !order)) {
			pool = entry->pool;
			kpool_get(pool);
			break;
		}
	}
	mutex_unlock(&kpool_registry_mutex);
	return pool;
}

struct kpool *kpool_find(const char *name)
{
	return kpool_lookup(name, false);
}

struct kpool *kpool_find_next(const char *name)
{
	return kpool_lookup(name, true);
}

int __init kpool_registry_init(void (*evict)(struct kpool *pool))
{
	kpool_evict = evict;
	return kpool_sysfs_init();
}

/* What is left was made from user space: a driver's pool holds this module in place. */
void kpool_registry_exit(void)
{
	struct kpool *pool;

	while ((pool = kpool_find_next(""))) {
		kpool_shutdown_now(pool);
		kpool_destroy(pool);
		kpool_put(pool);
	}
	kpool_sysfs_exit();
}
