// SPDX-License-Identifier: GPL-2.0
/* The ioctls that list and interrupt a pool's workers. ioctl.c has checked privilege. */

#include <linux/cred.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "client.h"
#include "sized.h"

static int kpool_export_worker(const struct kpool_workers *args, u32 index,
			       const struct kpool_worker_info *info)
{
	struct kpool_worker_entry entry = {
		.pid = info->pid,
		.submitter = info->submitter,
		.state = info->state,
		.elapsed_ms = info->elapsed_ms,
		.thread_state = info->thread_state,
		.interrupted = info->interrupted,
	};

	strscpy_pad(entry.what, info->what, sizeof(entry.what));
	return kpool_put_element(args->entries, index, args->entry_size, &entry, sizeof(entry));
}

static noinline_for_stack int kpool_export_origin(const struct kpool_workers *args, u32 index,
						  const struct kpool_origin *origin)
{
	struct kpool_origin_entry entry = {};

	if (origin->command[0]) {
		entry.uid = from_kuid_munged(current_user_ns(), origin->uid);
		strscpy_pad(entry.command, origin->command, sizeof(entry.command));
		strscpy_pad(entry.cgroup, origin->cgroup, sizeof(entry.cgroup));
	}
	return kpool_put_element(args->origins, index, args->origin_size, &entry, sizeof(entry));
}

static int kpool_export_workers(struct kpool_workers *args, struct kpool *pool)
{
	/* Programs bring room for the most that a pool can have, which is megabytes here. */
	u32 room = min(args->max_entries, kpool_total_workers(pool, NULL, 0)), i;
	struct kpool_worker_info *info;
	int err = 0;

	for (;;) {
		info = kvcalloc(room, sizeof(*info), GFP_KERNEL_ACCOUNT);
		if (!info)
			return -ENOMEM;
		args->nr_workers = kpool_total_workers(pool, info, room);
		args->nr_entries = min(args->nr_workers, args->max_entries);
		if (args->nr_entries <= room)
			break;
		kvfree(info);
		room = min(2 * args->nr_entries, args->max_entries);
	}

	for (i = 0; i < args->nr_entries && !err; i++) {
		err = kpool_export_worker(args, i, &info[i]);
		if (!err && args->origin_size)
			err = kpool_export_origin(args, i, &info[i].origin);
	}
	kvfree(info);
	return err;
}

int kpool_ioctl_get_workers(struct file *file, void *arg)
{
	struct kpool_workers *args = arg;
	struct kpool *pool;
	int err;

	if (args->max_entries > KPOOL_MAX_WORKERS || args->reserved)
		return -EINVAL;
	err = kpool_check_size(args->entry_size, offsetofend(struct kpool_worker_entry, what));
	if (!err && (args->origins || args->origin_size))
		err = kpool_check_size(args->origin_size,
				       offsetofend(struct kpool_origin_entry, cgroup));
	if (err)
		return err;

	pool = kpool_find_for_user(args->name, 0);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	err = kpool_export_workers(args, pool);
	kpool_put(pool);
	return err;
}

int kpool_ioctl_interrupt(struct file *file, void *arg)
{
	struct kpool_interrupt *args = arg;
	struct kpool *pool;
	int err;

	if (args->reserved)
		return -EINVAL;
	pool = kpool_find_for_user(args->name, 0);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	err = kpool_interrupt_any_worker(pool, args->pid);
	kpool_put(pool);
	return err;
}
