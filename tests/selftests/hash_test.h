/* SPDX-License-Identifier: GPL-2.0 */
/* Hashing a file through /dev/kpool, for the tests that do. */
#ifndef HASH_TEST_H
#define HASH_TEST_H

#include "kpool_test.h"

#define HEX_SIZE	(2 * KPOOL_HASH_MAX_DIGEST + 1)
#define SHA256_OF_ABC	"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

/* Returns the refusal or the result, and with 0 the digest in @hex. */
static inline int hash_range(int fd, int file, const struct kpool_hash_input *input, char *hex)
{
	unsigned char digest[KPOOL_HASH_MAX_DIGEST];
	struct kpool_completion done = {};
	int err = execute(fd, hash_request(file, input), digest, &done);
	unsigned int i;

	*hex = 0;
	for (i = 0; i < done.output_len; i++)
		sprintf(hex + 2 * i, "%02x", digest[i]);
	return err ?: done.result;
}

static inline int hash(int fd, int file, const char *algorithm, char *hex)
{
	struct kpool_hash_input input = { .length = KPOOL_HASH_TO_END };

	strcpy(input.algorithm, algorithm);
	return hash_range(fd, file, &input, hex);
}

#endif /* HASH_TEST_H */
