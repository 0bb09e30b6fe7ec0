/* SPDX-License-Identifier: GPL-2.0 */
/* Hashing in this process, for what the kernel's operation may not read. */
#ifndef KPOOLCTL_STREAM_H
#define KPOOLCTL_STREAM_H

#include <libkpool.h>

/*
 * Reads @fd to its end, in constant memory. @algorithm is the kernel's name for it.
 * Returns the digest's size, -ENOPKG if the library lacks it, or why a read failed.
 */
int hash_stream(int fd, const char *algorithm, uint8_t digest[KPOOL_HASH_MAX_DIGEST]);

#endif /* KPOOLCTL_STREAM_H */
