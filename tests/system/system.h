/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by the tests of faults and system events. */
#ifndef SYSTEM_H
#define SYSTEM_H

#include <sys/mman.h>
#include <sys/syscall.h>

#include "../selftests/hash_test.h"

#define CLASS		"/sys/class/kpool"
#define LONG_TIMEOUT	3000

/* SYSTEM_LONG=1 on the kernel's command line asks for the long forms. */
static inline bool long_form(void)
{
	return getenv("SYSTEM_LONG");
}

static inline bool exists(const char *path)
{
	return !access(path, F_OK);
}

static inline int load_kpool(void)
{
	int file = open("/kpool/modules/kpool.ko", O_RDONLY);
	int err = syscall(SYS_finit_module, file, "", 0) ? -errno : 0;

	close(file);
	return err;
}

static inline int unload_kpool(void)
{
	return syscall(SYS_delete_module, "kpool", O_NONBLOCK) ? -errno : 0;
}

static inline bool kpool_is_gone(void)
{
	return !exists("/sys/module/kpool") && !exists(CLASS) && !exists(KPOOL_DEVICE);
}

/* The result of a nop on @fd, or its refusal. */
static inline int round_trip(int fd)
{
	struct kpool_completion done = {};
	int err = execute(fd, nop(0), NULL, &done);

	/* The freezer ends the wait as a signal would, and a call that has submitted returns. */
	if (err == -EINTR)
		return result_of(fd, 0);
	return err ?: done.result;
}

#endif /* SYSTEM_H */
