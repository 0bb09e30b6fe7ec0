/* SPDX-License-Identifier: GPL-2.0 */
/* Hashes files in a pool, many at a time, and reports them in the order given. */
#ifndef KPOOLCTL_HASHER_H
#define KPOOLCTL_HASHER_H

#include <libkpool.h>
#include <sys/types.h>

struct hash_job {
	/* The file, "-" for standard input, or NULL to hold a place in the order only. */
	const char *name;
	/* Hashed instead of the file, if not 0; the hasher closes it. */
	int source;
	/* Is given the job back. */
	void (*report)(struct hash_job *job);

	int error;		/* 0 or an errno */
	unsigned int digest_size;
	uint8_t digest[KPOOL_HASH_MAX_DIGEST];

	/* private: */
	struct hash_job *next, *next_ready;
	dev_t device;		/* of the filesystem, or 0 */
	bool stream, finished;
};

struct hasher;

/* With @progress, that is shown on standard error, out of @total files unless that is 0. */
struct hasher *hasher_new(const char *pool, const char *algorithm, bool progress, size_t total);
/* May report earlier jobs. Exits if the pool or the algorithm cannot be used. */
void hasher_add(struct hasher *hasher, struct hash_job *job);
/* Reports every job. */
void hasher_drain(struct hasher *hasher);
void hasher_free(struct hasher *hasher);

/* Says why the job's file has no digest. */
void hash_job_warn(const struct hash_job *job);

#endif /* KPOOLCTL_HASHER_H */
