// SPDX-License-Identifier: MIT
/* Making, retuning, inspecting and ending pools. */
#include <assert.h>

#include "internal.h"

static int set_up(int fd, unsigned long command, const char *name,
		  const struct kpool_settings *settings, const struct kpool_limits *limits,
		  unsigned int fields, char *why)
{
	struct kpool_setup setup = { .size = sizeof(setup), .fields = fields };
	int err;

	static_assert(sizeof(setup.why) == KPOOL_WHY_SIZE, "why is copied whole");
	set_name(setup.name, name);
	setup.settings = *settings;
	if (limits)
		setup.limits = *limits;
	err = call(fd, command, &setup);
	if (why)
		memcpy(why, setup.why, sizeof(setup.why));
	return err;
}

int kpool_pool_create(int fd, const char *name, const struct kpool_settings *settings,
		      char why[KPOOL_WHY_SIZE])
{
	return set_up(fd, KPOOL_IOC_CREATE, name, settings, NULL, 0, why);
}

int kpool_pool_set(int fd, const char *name, const struct kpool_settings *settings,
		   unsigned int fields, char why[KPOOL_WHY_SIZE])
{
	return set_up(fd, KPOOL_IOC_SET, name, settings, NULL, fields, why);
}

int kpool_pool_create_limited(int fd, const char *name, const struct kpool_settings *settings,
			      const struct kpool_limits *limits, char why[KPOOL_WHY_SIZE])
{
	return set_up(fd, KPOOL_IOC_CREATE, name, settings, limits, 0, why);
}

int kpool_pool_set_limited(int fd, const char *name, const struct kpool_settings *settings,
			   const struct kpool_limits *limits, unsigned int fields,
			   char why[KPOOL_WHY_SIZE])
{
	return set_up(fd, KPOOL_IOC_SET, name, settings, limits, fields, why);
}

int kpool_pool_prestart(int fd, const char *name, unsigned int count)
{
	struct kpool_prestart prestart = { .size = sizeof(prestart), .count = count };

	set_name(prestart.name, name);
	return call(fd, KPOOL_IOC_PRESTART, &prestart) ?: (int)prestart.started;
}

static int end(int fd, unsigned long command, const char *name, unsigned int flags)
{
	struct kpool_shutdown shutdown = { .size = sizeof(shutdown), .flags = flags };

	set_name(shutdown.name, name);
	return call(fd, command, &shutdown) ?: (int)shutdown.ended;
}

int kpool_pool_shutdown(int fd, const char *name, unsigned int flags)
{
	return end(fd, KPOOL_IOC_SHUTDOWN, name, flags);
}

int kpool_pool_destroy(int fd, const char *name, unsigned int flags)
{
	return end(fd, KPOOL_IOC_DESTROY, name, flags);
}

int kpool_pool_get_sized(int fd, const char *name, unsigned int flags, struct kpool_info *info,
			 size_t size)
{
	return look_up(fd, KPOOL_IOC_GET_POOL, name, sizeof(info->name), flags, info, size);
}

int kpool_pool_workers_sized(int fd, const char *name, struct kpool_worker_entry *workers,
			     size_t worker_size, struct kpool_origin_entry *origins,
			     size_t origin_size, unsigned int max)
{
	struct kpool_workers list = {
		.size = sizeof(list),
		.entries = (uintptr_t)workers,
		.entry_size = worker_size,
		.origins = (uintptr_t)origins,
		.origin_size = origins ? origin_size : 0,
		.max_entries = max < KPOOL_MAX_WORKERS ? max : KPOOL_MAX_WORKERS,
	};

	set_name(list.name, name);
	return call(fd, KPOOL_IOC_GET_WORKERS, &list) ?: (int)list.nr_workers;
}

int kpool_pool_interrupt(int fd, const char *name, int pid)
{
	struct kpool_interrupt interrupt = { .size = sizeof(interrupt), .pid = pid };

	set_name(interrupt.name, name);
	return call(fd, KPOOL_IOC_INTERRUPT, &interrupt);
}

int kpool_pool_cancel(int fd, const char *name)
{
	struct kpool_cancel_pool cancel = { .size = sizeof(cancel) };

	set_name(cancel.name, name);
	return call(fd, KPOOL_IOC_CANCEL_POOL, &cancel) ?:
	       (int)(cancel.cancelled + cancel.interrupted);
}
