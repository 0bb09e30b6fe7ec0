// SPDX-License-Identifier: GPL-2.0
/* Linked into the kpoolctl that runs on the host, so that it never touches the host's pools. */
#include <errno.h>
#include <libkpool.h>

int __wrap_kpool_open(const char *pool, int flags)
{
	return -ENODEV;
}

int __wrap_kpool_read_snapshot(const char *name, struct kpool_snapshot *snapshot)
{
	return -ENODEV;
}

int __wrap_kpool_read_snapshots(struct kpool_snapshot **snapshots)
{
	return -ENODEV;
}
