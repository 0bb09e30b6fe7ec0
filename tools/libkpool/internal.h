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

/*
 * For an ioctl whose structure starts with its size, flags and a name of @name_size bytes.
 * Only success changes the @size bytes at @answer.
 */
static inline int look_up(int fd, unsigned long command, const char *name, size_t name_size,
			  unsigned int flags, void *answer, size_t size)
{
	struct {
		uint32_t size, flags;
		char rest[4096 - 8];
	} found = { .size = size, .flags = flags };
	int err;

	if (size > sizeof(found))
		return -E2BIG;
	memcpy(found.rest, name, strnlen(name, name_size));
	err = call(fd, command, &found);
	if (!err)
		memcpy(answer, &found, size);
	return err;
}

/* A name that does not fit is left without its NUL, which the kernel refuses. */
#define set_name(field, name) memcpy(field, name, strnlen(name, sizeof(field)))

#endif /* LIBKPOOL_INTERNAL_H */
