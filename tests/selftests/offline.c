// SPDX-License-Identifier: GPL-2.0
/* Linked into the kpoolctl that runs on the host, so that it never touches the host's pools. */
#include <errno.h>
#include <libkpool.h>

int __wrap_kpool_open(const char *pool, int flags)
{
	return -ENODEV;
}

int __wrap_kpool_read_snapshot_sized(const char *name, struct kpool_snapshot *snapshot, size_t size)
{
	return -ENODEV;
}

int __wrap_kpool_read_snapshots_sized(struct kpool_snapshot **snapshots, size_t size)
{
	return -ENODEV;
}
