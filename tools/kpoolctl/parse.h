/* SPDX-License-Identifier: GPL-2.0 */
/* Values as people type and read them. Nothing here prints or exits. */
#ifndef KPOOLCTL_PARSE_H
#define KPOOLCTL_PARSE_H

#include <stdbool.h>
#include <stdint.h>

#define NSEC_PER_USEC	1000ULL
#define NSEC_PER_MSEC	1000000ULL
#define NSEC_PER_SEC	1000000000ULL

/* Returned by value, so that several can be arguments of one printf(). */
struct text {
	char str[48];
};

/* These return 0, -EINVAL for what is no such value, or -ERANGE. */
int parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value);
/* Also -EDOM, for a number that lacks its unit. */
int parse_duration(const char *text, uint64_t max_ns, uint64_t *ns);
/* Returns the policy. */
int parse_policy(const char *text);
/* Equal but for letter case, and for - against _. */
bool same_word(const char *typed, const char *word);

/* Exact, in a form that parse_duration() takes: 1.5s, 2m. */
struct text format_duration(uint64_t ns);
/* A measurement, to about three digits: 12.3ms, 4m07s. */
struct text format_elapsed(uint64_t ns);

#endif /* KPOOLCTL_PARSE_H */
