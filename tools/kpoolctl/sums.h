/* SPDX-License-Identifier: GPL-2.0 */
/* The lines that sha256sum and its kin write, and read back with --check. */
#ifndef KPOOLCTL_SUMS_H
#define KPOOLCTL_SUMS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <linux/kpool.h>

struct sum_format {
	const char *tag;	/* SHA256 */
	size_t digest_size;
	/* For writing: */
	bool tagged, binary, zero;
	/*
	 * For reading. The first plain line settles whether a mode character
	 * comes before the name, or a name that starts with one would have two
	 * meanings.
	 */
	enum { MODE_UNKNOWN, MODE_PRESENT, MODE_ABSENT } mode;
};

void sum_write(FILE *out, const struct sum_format *format, const uint8_t *digest,
	       const char *name);
void sum_write_verdict(FILE *out, const char *name, const char *verdict);

/*
 * @line has @length bytes and then a NUL, and is changed. Returns the file's
 * name, inside @line, or NULL if the line is malformed.
 */
char *sum_parse(struct sum_format *format, char *line, size_t length, uint8_t *digest);

#endif /* KPOOLCTL_SUMS_H */
