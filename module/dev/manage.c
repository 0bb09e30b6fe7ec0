// SPDX-License-Identifier: GPL-2.0
/* The ioctls that look at and manage pools by name. ioctl.c has checked privilege. */

#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/string.h>

#include "../pool/tables.h"
#include "client.h"

/* The flags that every pool takes from a program. */
#define KPOOL_USER_FLAGS	(KPOOL_EAGER | KPOOL_CORE_TIMEOUT | KPOOL_NO_POLL | KPOOL_FREEZABLE)
#define KPOOL_USER_FIELDS	(2 * KPOOL_SET_STALL - 1)

/* Outlives the device, and is only ever compared with. */
static struct kpool *kpool_default;
/* So that the name is free when any destroy returns, and not only the first. */
static DEFINE_MUTEX(kpool_manage_mutex);

void kpool_protect_default(struct kpool *pool)
{
	kpool_default = pool;
}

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

static void kpool_export_settings(struct kpool *pool, struct kpool_settings *settings)
{
	const struct kpool_setting *row;
	struct kpool_config config;

	kpool_get_config(pool, &config);
	memset(settings, 0, sizeof(*settings));
	kpool_for_each_row(row, kpool_settings)
		if (row->unit)
			memcpy((void *)settings + row->abi, (void *)&config + row->offset, row->size);
}

static void kpool_export_counters(struct kpool *pool, struct kpool_counters *counters)
{
	const struct kpool_counter *row;
	struct kpool_stats stats;

	kpool_get_stats(pool, &stats);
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
	kpool_export_settings(pool, &args->settings);
	kpool_export_counters(pool, &args->counters);
	kpool_put(pool);
	return 0;
}

/* Returns NULL, or what is wrong with @args as far as the core does not judge it. */
static const char *kpool_import_settings(const struct kpool_setup *args, unsigned int fields,
					 struct kpool_config *config)
{
	const struct kpool_settings *settings = &args->settings;
	const struct kpool_setting *row;

	if (!kpool_name_ends(args->name))
		return "name must be at most 63 characters";
	if (args->fields & ~fields)
		return "fields has a bit that this call does not take";
	if (settings->reserved)
		return "reserved must be 0";

	memset(config, 0, sizeof(*config));
	kpool_for_each_row(row, kpool_settings)
		if (row->unit)
			memcpy((void *)config + row->offset, (void *)settings + row->abi, row->size);
	/* Operations read files, which must stop before the disks do. */
	config->flags |= KPOOL_FREEZABLE;
	return NULL;
}

static int kpool_explain(struct kpool_setup *args, int err, const char *why)
{
	strscpy_pad(args->why, why ?: "", sizeof(args->why));
	return err;
}

int kpool_ioctl_create(struct file *file, void *arg)
{
	struct kpool_setup *args = arg;
	struct kpool_config config;
	const char *why;
	int err;

	why = kpool_import_settings(args, 0, &config);
	if (!why && (config.flags & ~(KPOOL_USER_FLAGS | KPOOL_LOCAL)))
		why = "flags may have only eager, core_timeout, no_poll, local and freezable";
	if (why)
		return kpool_explain(args, -EINVAL, why);

	/* The new pool can be destroyed at once, so its address is of no use to us. */
	err = PTR_ERR_OR_ZERO(kpool_create_for_user(&config, args->name, &why));
	return kpool_explain(args, err, why);
}

/* A program may hand back what it has read, also where it could not have chosen that. */
static int kpool_retune_for_user(struct kpool *pool, const struct kpool_config *config,
				 unsigned int fields, const char **why)
{
	struct kpool_config old;

	/* A driver's code is written for its policy. */
	if (kpool_is_drivers(pool) && (fields & KPOOL_SET_POLICY))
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
	return kpool_retune(pool, config, fields, why);
}

int kpool_ioctl_set(struct file *file, void *arg)
{
	struct kpool_setup *args = arg;
	struct kpool_config config;
	struct kpool *pool;
	const char *why;
	int err;

	why = kpool_import_settings(args, KPOOL_USER_FIELDS, &config);
	if (why)
		return kpool_explain(args, -EINVAL, why);
	pool = kpool_find_for_user(args->name, KPOOL_TUNABLE);
	if (IS_ERR(pool))
		return kpool_explain(args, PTR_ERR(pool), NULL);
	err = kpool_retune_for_user(pool, &config, args->fields, &why);
	kpool_put(pool);
	return kpool_explain(args, err, why);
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
	if (pool == kpool_default || (destroy && kpool_is_drivers(pool))) {
		kpool_put(pool);
		return -EACCES;
	}

	args->ended = 0;
	if (args->flags & KPOOL_SHUTDOWN_NOW)
		args->ended = kpool_shutdown_now(pool);
	else
		kpool_shutdown(pool);

	if (destroy || (args->flags & KPOOL_SHUTDOWN_WAIT))
		err = kpool_await_state(pool, TASK_INTERRUPTIBLE,
					file->f_flags & O_NONBLOCK ? 0 : MAX_SCHEDULE_TIMEOUT);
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
