/* SPDX-License-Identifier: MIT */
#ifndef LIBKPOOL_INTERNAL_H
#define LIBKPOOL_INTERNAL_H

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "libkpool.h"

static inline int call(int fd, unsigned long command, void *argument)
{
	return ioctl(fd, command, argument) ? -errno : 0;
}

/* A name that does not fit is left without its NUL, which the kernel refuses. */
#define set_name(field, name) memcpy(field, name, strnlen(name, sizeof(field)))

#endif /* LIBKPOOL_INTERNAL_H */
