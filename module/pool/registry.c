// SPDX-License-Identifier: GPL-2.0
/* Pools by name: creating, finding and destroying them. */

#include <linux/ctype.h>
#include <linux/device.h>
#include <linux/export.h>
#include <linux/module.h>

#include "pool.h"

/* Guards these two and each pool's entry. Nothing is allocated or waited for under it. */
static DEFINE_MUTEX(kpool_registry_mutex);
static struct rb_root kpool_entries;	/* by name */
static unsigned int kpool_nr_user_pools;

static const struct kpool_registry_ops *kpool_registry_ops __ro_after_init;

static struct kpool *kpool_at(const struct rb_node *node)
{
	return rb_entry_safe(node, struct kpool, entry.node);
}

static int kpool_compare_names(struct rb_node *a, const struct rb_node *b)
{
	return strcmp(kpool_name(kpool_at(a)), kpool_name(kpool_at(b)));
}

/* With this, rb_find_first() gives the first pool of that name or a later one. */
static int kpool_is_from(const void *name, const struct rb_node *node)
{
	return strcmp(name, kpool_name(kpool_at(node))) > 0;
}

static bool kpool_fits_name(char c, bool first)
{
	return (isascii(c) && isalnum(c)) || (!first && strchr("_.:@+-", c));
}

/* Make @name the pool's, as nearly as sysfs and kpoolctl allow. Returns whether it is the same. */
static bool kpool_set_name(struct kpool *pool, const char *name)
{
	char *own = kpool_base(pool)->name, *c;

	snprintf(own, KPOOL_NAME_MAX + 1, "%s%s", kpool_fits_name(*name, true) ? "" : "pool", name);
	for (c = own; *c; c++)
		if (!kpool_fits_name(*c, false))
			*c = '_';
	return !strcmp(own, name);
}

/* A driver's pool gets a number if it needs one. Its id is the first to be tried. */
static int kpool_reserve_name(struct kpool *pool)
{
	char *own = kpool_base(pool)->name, suffix[sizeof(".4294967295")];
	u32 number = upper_32_bits(pool->tag);
	bool user = pool->owner == KPOOL_OWNER_USER;
	size_t len = strlen(own);
	int err;

	mutex_lock(&kpool_registry_mutex);
	err = user && kpool_nr_user_pools == KPOOL_MAX_USER_POOLS ? -ENOSPC : 0;
	while (!err && rb_find_add(&pool->entry.node, &kpool_entries, kpool_compare_names)) {
		if (user) {
			err = -EEXIST;
			break;
		}
		len = min_t(size_t, len, KPOOL_NAME_MAX - sprintf(suffix, ".%u", number++));
		strscpy_pad(own + len, suffix, KPOOL_NAME_MAX + 1 - len);
	}
	kpool_nr_user_pools += user && !err;
	mutex_unlock(&kpool_registry_mutex);
	return err;
}

static void kpool_release_name(struct kpool *pool)
{
	mutex_lock(&kpool_registry_mutex);
	rb_erase(&pool->entry.node, &kpool_entries);
	kpool_nr_user_pools -= pool->owner == KPOOL_OWNER_USER;
	mutex_unlock(&kpool_registry_mutex);
}

/* Show it to user space. The caller keeps it from being destroyed meanwhile. */
int kpool_show(struct kpool *pool)
{
	void *shown = kpool_registry_ops->add(pool);

	if (IS_ERR(shown))
		return PTR_ERR(shown);
	pool->entry.shown = shown;
	return 0;
}

static void kpool_hide(struct kpool *pool)
{
	if (pool->entry.shown)
		kpool_registry_ops->remove(pool->entry.shown);
	kpool_release_name(pool);
}

void kpool_make_live(struct kpool *pool)
{
	mutex_lock(&kpool_registry_mutex);
	pool->entry.live = true;
	mutex_unlock(&kpool_registry_mutex);
}

/* It is shown before it starts, so that a start that hangs can be looked into. */
static int kpool_bring_up(struct kpool *pool, bool show)
{
	int err = kpool_reserve_name(pool);

	if (err)
		return err;
	err = (show ? kpool_show(pool) : 0) ?: kpool_start(pool);
	if (err) {
		kpool_hide(pool);
		/* A reader of its files may have armed that. */
		timer_delete_sync(&pool->monitor.timer);
	} else if (show) {
		kpool_make_live(pool);
	}
	return err;
}

/* A pool of kpool.ko's own is not shown yet. */
struct kpool *kpool_register(const struct kpool_config *config, const char *name,
			     enum kpool_owner owner, struct module *module, const char **why)
{
	struct kpool *pool = kpool_alloc(config, owner, why);
	int err = -EINVAL;

	if (IS_ERR(pool))
		return pool;
	pool->entry.module = module;
	if (kpool_set_name(pool, name) || (owner == KPOOL_OWNER_DRIVER && *name))
		err = kpool_bring_up(pool, module != THIS_MODULE);
	else
		*why = "name must be 1 to 63 of A-Za-z0-9_.:@+- and start with a letter or digit";
	if (!err)
		return pool;
	kpool_put(pool);
	return ERR_PTR(err);
}

struct kpool *kpool_create_for_user(const struct kpool_config *config, const char *name,
				    const char **why)
{
	return kpool_register(config, name, KPOOL_OWNER_USER, NULL, why);
}

/* The device may outlive the module that has leaked the pool, so it has a reference. */
static void kpool_devm_destroy(void *pool)
{
	kpool_destroy(pool);
	kpool_put(pool);
}

/**
 * __kpool_create() - what kpool_create() and devm_kpool_create() call
 * @owner: the calling module
 * @dev: the device, or NULL
 * @config: the pool's settings
 * @namefmt: printf format of its name
 * @...: arguments for @namefmt
 *
 * Context: As kpool_create().
 * Return: As kpool_create().
 */
struct kpool *__kpool_create(struct module *owner, struct device *dev,
			     const struct kpool_config *config, const char *namefmt, ...)
{
	char name[KPOOL_NAME_MAX + 1];
	struct kpool *pool;
	const char *why;
	va_list args;
	int err;

	va_start(args, namefmt);
	vsnprintf(name, sizeof(name), namefmt, args);
	va_end(args);
	pool = kpool_register(config, name, KPOOL_OWNER_DRIVER, owner, &why);
	if (why)
		pr_notice_ratelimited("%*pE: %s\n", (int)strlen(name), name, why);
	if (IS_ERR(pool) || !dev)
		return pool;

	kpool_get(pool);
	err = devm_add_action_or_reset(dev, kpool_devm_destroy, pool);
	return err ? ERR_PTR(err) : pool;
}
EXPORT_SYMBOL_GPL(__kpool_create);

void kpool_unregister(struct kpool *pool)
{
	bool first;

	mutex_lock(&kpool_registry_mutex);
	first = !pool->entry.leaving;
	pool->entry.leaving = true;
	mutex_unlock(&kpool_registry_mutex);
	if (!first)
		return;

	/* Or a program's day-long sleep would keep the driver from leaving. */
	if (kpool_fixed_flags(pool) & KPOOL_USER_SUBMIT) {
		kpool_shutdown(pool);
		kpool_registry_ops->evict(pool);
	}
	/* It is shown to the last, so that a destroy that hangs can be looked into. */
	kpool_retire(pool);
	kpool_hide(pool);
	kpool_put(pool);
}

static bool kpool_may_destroy(struct kpool *pool)
{
	return !IS_ERR_OR_NULL(pool) &&
	       !WARN(pool->entry.module == THIS_MODULE,
		     "kpool: a system pool is not a driver's to destroy\n") &&
	       !WARN(kpool_inside(kpool_base(pool)), "kpool: %s cannot destroy itself\n",
		     kpool_name(pool));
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
	if (kpool_may_destroy(pool))
		kpool_unregister(pool);
}
EXPORT_SYMBOL_GPL(kpool_destroy);

/**
 * kpool_drain_and_destroy() - kpool_destroy() that lets follow-up tasks run first
 * @pool: the pool; NULL and an ERR_PTR() are ignored
 *
 * Until the pool is empty its own tasks may still submit, as in kpool_drain().
 *
 * Context: As kpool_destroy().
 */
void kpool_drain_and_destroy(struct kpool *pool)
{
	if (!kpool_may_destroy(pool))
		return;
	kpool_begin_closing(pool);
	kpool_begin_drain(pool);
	if (kpool_fixed_flags(pool) & KPOOL_USER_SUBMIT)
		kpool_registry_ops->evict(pool);
	kpool_drain(pool);
	kpool_unregister(pool);
}
EXPORT_SYMBOL_GPL(kpool_drain_and_destroy);

/* The first live pool from @name on, or with @after after it; with @module, one of that. */
static struct kpool *kpool_lookup(const char *name, bool after, struct module *module)
{
	struct rb_node *node;
	struct kpool *pool;

	mutex_lock(&kpool_registry_mutex);
	node = rb_find_first(name, &kpool_entries, kpool_is_from);
	for (; (pool = kpool_at(node)); node = rb_next(node)) {
		if (pool->entry.live && (!after || strcmp(kpool_name(pool), name)) &&
		    (!module || (pool->entry.module == module && !pool->entry.leaving))) {
			kpool_get(pool);
			break;
		}
	}
	mutex_unlock(&kpool_registry_mutex);
	return pool;
}

struct kpool *kpool_find(const char *name)
{
	struct kpool *pool = kpool_lookup(name, false, NULL);

	if (!pool || !strcmp(kpool_name(pool), name))
		return pool;
	kpool_put(pool);
	return NULL;
}

struct kpool *kpool_find_next(const char *name)
{
	return kpool_lookup(name, true, NULL);
}

/*
 * Returns whether @module had left any. Their tasks may wait for one another, so all are
 * abandoned before any is waited for, and none is freed before all have ended.
 */
static bool kpool_end_leaked_pools(struct module *module)
{
	struct kpool *pool, *next;
	const char *name = "";
	LIST_HEAD(leaked);

	while ((pool = kpool_lookup(name, true, module))) {
		name = kpool_name(pool);
		pr_err("%s: leaked by module %s\n", name, module_name(module));
		kpool_abandon(pool);
		list_add_tail(&pool->entry.leaked, &leaked);
	}
	if (list_empty(&leaked))
		return false;

	/* Each may now terminate, whichever is waited for first. */
	list_for_each_entry(pool, &leaked, entry.leaked)
		kpool_shutdown(pool);
	list_for_each_entry(pool, &leaked, entry.leaked)
		kpool_unregister(pool);
	list_for_each_entry_safe(pool, next, &leaked, entry.leaked)
		kpool_put(pool);
	return true;
}

/* A module's exit function has returned. Its code is still there, but may not be called. */
static int kpool_module_event(struct notifier_block *block, unsigned long event, void *module)
{
	/* A task that was still running may have made another. */
	while (event == MODULE_STATE_GOING && kpool_end_leaked_pools(module))
		;
	return NOTIFY_DONE;
}

static struct notifier_block kpool_module_notifier = { .notifier_call = kpool_module_event };

int __init kpool_registry_init(const struct kpool_registry_ops *ops)
{
	int err = kpool_manager_setup();

	if (err)
		return err;
	kpool_registry_ops = ops;
	err = register_module_notifier(&kpool_module_notifier);
	if (err)
		kpool_manager_teardown();
	return err;
}

/* What is left was made from user space. */
void kpool_registry_exit(void)
{
	struct kpool *pool;

	unregister_module_notifier(&kpool_module_notifier);
	while ((pool = kpool_find_next(""))) {
		kpool_shutdown_now(pool);
		kpool_unregister(pool);
		kpool_put(pool);
	}
	/* Pools are freed by a work item, after a grace period. */
	rcu_barrier();
	kpool_manager_teardown();
}
