// SPDX-License-Identifier: GPL-2.0
/* The ioctls that look at and manage pools by name. ioctl.c has checked privilege. */

#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/string.h>

#include "../pool/tables.h"
#include "client.h"

/* The flags that every pool takes from a program. */
#define KPOOL_USER_FLAGS	(KPOOL_EAGER | KPOOL_CORE_TIMEOUT | KPOOL_NO_POLL | KPOOL_FREEZABLE)
#define KPOOL_USER_FIELDS	(2 * KPOOL_SET_TIME_LIMIT - 1)

/* So that the name is free when any destroy returns, and not only the first. */
static DEFINE_MUTEX(kpool_manage_mutex);

static bool kpool_name_ends(const char *name)
{
	return memchr(name, 0, KPOOL_NAME_MAX + 1);
}

static bool kpool_is_drivers(const struct kpool *pool)
{
	return kpool_owner(pool) == KPOOL_OWNER_DRIVER;
}

/*
 * A reference to the pool that a program named, or an ERR_PTR(). A driver's pool
 * must have the flags @consent.
 */
struct kpool *kpool_find_for_user(const char *name, unsigned int consent)
{
	struct kpool *pool;

	if (!kpool_name_ends(name))
		return ERR_PTR(-EINVAL);
	pool = kpool_find(name);
	if (!pool)
		return ERR_PTR(-ENOENT);
	if (kpool_is_drivers(pool) && (consent & ~kpool_fixed_flags(pool))) {
		kpool_put(pool);
		return ERR_PTR(-EACCES);
	}
	return pool;
}

static void kpool_export_counters(struct kpool *pool, struct kpool_counters *counters)
{
	const struct kpool_counter *row;
	struct kpool_stats stats;

	kpool_total_stats(pool, &stats);
	*counters = (struct kpool_counters){ .state = stats.state };
	kpool_for_each_row(row, kpool_counters)
		memcpy((void *)counters + row->abi, (void *)&stats + row->offset, row->size);
}

int kpool_ioctl_get_pool(struct file *file, void *arg)
{
	struct kpool_info *args = arg;
	struct kpool *pool;

	if (args->reserved || !kpool_name_ends(args->name))
		return -EINVAL;
	pool = args->flags & KPOOL_GET_NEXT ? kpool_find_next(args->name) : kpool_find(args->name);
	if (!pool)
		return -ENOENT;

	strscpy_pad(args->name, kpool_name(pool), sizeof(args->name));
	args->driver = kpool_is_drivers(pool);
	kpool_export_settings(pool, args);
	kpool_export_counters(pool, &args->counters);
	kpool_put(pool);
	return 0;
}

static int kpool_create_as_asked(const struct kpool_setup *args, const struct kpool_config *config,
				 const char **why)
{
	if (config->flags & ~(KPOOL_USER_FLAGS | KPOOL_LOCAL)) {
		*why = "flags may have only eager, core_timeout, no_poll, local and freezable";
		return -EINVAL;
	}
	/* The new pool can be destroyed at once, so its address is of no use to us. */
	return PTR_ERR_OR_ZERO(kpool_create_for_user(config, args->name, why));
}

/* A program may hand back what it has read, also where it could not have chosen that. */
static int kpool_retune_for_user(struct kpool *pool, const struct kpool_config *config,
				 unsigned int fields, const char **why)
{
	struct kpool_config old;

	if (kpool_is_drivers(pool) && (fields & KPOOL_SET_DRIVER_ONLY))
		return -EACCES;

	kpool_get_config(pool, &old);
	if (config->flags & ~(KPOOL_USER_FLAGS | old.flags)) {
		*why = "flags has one that is fixed at creation, and that the pool lacks";
		return -EINVAL;
	}
	/* The core would allow it on a driver's pool, but that is for the driver to choose. */
	if ((fields & KPOOL_SET_QUEUE_CAPACITY) && config->queue_capacity == KPOOL_UNBOUNDED) {
		if (old.queue_capacity != KPOOL_UNBOUNDED) {
			*why = "queue_capacity must be 0 to 16777216";
			return -EINVAL;
		}
		fields &= ~KPOOL_SET_QUEUE_CAPACITY;
	}
	return kpool_retune_all(pool, config, fields, why);
}

static int kpool_set_as_asked(const struct kpool_setup *args, const struct kpool_config *config,
			      const char **why)
{
	struct kpool *pool = kpool_find_for_user(args->name, KPOOL_TUNABLE);
	int err;

	if (IS_ERR(pool))
		return PTR_ERR(pool);
	err = kpool_retune_for_user(pool, config, args->fields, why);
	kpool_put(pool);
	return err;
}

static int kpool_set_up(struct kpool_setup *args, bool create)
{
	struct kpool_config config;
	cpumask_var_t cpus;
	const char *why;
	int err = -EINVAL;

	if (!alloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	if (!kpool_name_ends(args->name))
		why = "name must be at most 63 characters";
	else if (args->fields & ~(create ? 0 : KPOOL_USER_FIELDS))
		why = "fields has a bit that this call does not take";
	else
		why = kpool_import_settings(args, &config, cpus);
	if (!why)
		err = create ? kpool_create_as_asked(args, &config, &why) :
			       kpool_set_as_asked(args, &config, &why);
	free_cpumask_var(cpus);
	strscpy_pad(args->why, why ?: "", sizeof(args->why));
	return err;
}

int kpool_ioctl_create(struct file *file, void *arg)
{
	return kpool_set_up(arg, true);
}

int kpool_ioctl_set(struct file *file, void *arg)
{
	return kpool_set_up(arg, false);
}

int kpool_ioctl_prestart(struct file *file, void *arg)
{
	struct kpool_prestart *args = arg;
	struct kpool *pool = kpool_find_for_user(args->name, KPOOL_TUNABLE);

	if (IS_ERR(pool))
		return PTR_ERR(pool);
	args->started = kpool_prestart(pool, args->count);
	kpool_put(pool);
	return 0;
}

static int kpool_end_pool(struct file *file, struct kpool_shutdown *args, bool destroy)
{
	struct kpool *pool;
	int err = 0;

	if (args->reserved)
		return -EINVAL;
	pool = kpool_find_for_user(args->name, KPOOL_USER_SHUTDOWN);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	if (pool == kpool_host || (destroy && kpool_is_drivers(pool))) {
		kpool_put(pool);
		return -EACCES;
	}

	args->ended = 0;
	if (args->flags & KPOOL_SHUTDOWN_NOW)
		args->ended = kpool_shutdown_now(pool);
	else
		kpool_shutdown(pool);

	/* No lock is held, so a suspend can freeze the caller here rather than end its wait. */
	if (destroy || (args->flags & KPOOL_SHUTDOWN_WAIT)) {
		do {
			err = kpool_await_state(pool, TASK_INTERRUPTIBLE | TASK_FREEZABLE,
						file->f_flags & O_NONBLOCK ? 0 : MAX_SCHEDULE_TIMEOUT);
		} while (err == -EINTR && !kpool_checkpoint());
	}
	/* It has terminated, so this has no task left to wait for. */
	if (destroy && !err) {
		mutex_lock(&kpool_manage_mutex);
		kpool_destroy(pool);
		mutex_unlock(&kpool_manage_mutex);
	}
	kpool_put(pool);
	return err == -ETIMEDOUT ? -EAGAIN : err;
}

int kpool_ioctl_shutdown(struct file *file, void *arg)
{
	return kpool_end_pool(file, arg, false);
}

int kpool_ioctl_destroy(struct file *file, void *arg)
{
	return kpool_end_pool(file, arg, true);
}
