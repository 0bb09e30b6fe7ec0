/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPOOLCTL_H
#define KPOOLCTL_H

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <libkpool.h>
#include <stdio.h>
#include <stdlib.h>
#include <stdnoreturn.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "parse.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define __printf(string, first) __attribute((format(printf, string, first)))
#define EXIT_MISUSE 2
/* For times that the kernel keeps as milliseconds. */
#define MAX_TIME_NS (24 * 86400 * NSEC_PER_SEC)

struct command {
	const char *name;
	const char *operands;
	const char *summary;
	const char *details;
	/* An option whose value is a letter has that short form too. */
	const struct option *options;
	const char *option_help;
	void (*more_help)(void);
	const char *examples;
	int (*run)(int argc, char **argv);
	/* It stands in for a program that has no EXIT_MISUSE. */
	bool misuse_is_failure;
};

#define OPTIONS(...) ((const struct option[]){ { "help", no_argument, NULL, 'h' }, __VA_ARGS__, {} })
#define FIRST_LONG_OPTION 256

extern const struct command create_command, set_command, apply_command, prestart_command,
	shutdown_command, destroy_command, submit_command, ops_command, hash_command, list_command,
	stat_command, watch_command, metrics_command, workers_command, interrupt_command,
	cancel_command;

/* args.c: the command line. What finds a fault in it explains that and exits. */

extern const struct command *current_command;
/* "FILE:LINE" while the words being parsed come from there. */
extern const char *misuse_origin;

__printf(1, 2) noreturn void misuse(const char *format, ...);
noreturn void show_help(void);
/* Returns the next option's value, or 0 after the last. */
int next_option(int argc, char **argv);
/* What is left after the options; ends with NULL. */
char **operands(int argc, char **argv, int min, int max);
/* The same for a command that has no options. */
char **operands_only(int argc, char **argv, int min, int max);
const char *pool_name(const char *text);
uint64_t number_value(const char *what, const char *text, uint64_t min, uint64_t max);
uint64_t duration_value(const char *what, const char *text, uint64_t min_ns, uint64_t max_ns);
/* In milliseconds, or 0 for none. */
uint32_t time_limit_value(const char *text);

/* pool.c: reaching pools. What fails says what to do about it. */

void explain(const char *pool, const char *action, int error);
noreturn void fail(const char *pool, const char *action, int error);
/* Attached to @pool, unless that is NULL. */
int open_device(const char *pool);
/* The pool @name, or all for NULL; returns how many. */
int read_pools(const char *name, struct kpool_snapshot **pools);

/* quote.c: a result lasts for the next few calls. */

#define QUOTES_KEPT 4
const char *quote(const char *text);
const char *quote_if_needed(const char *text);
/* For a table: puts ? over each byte that is no part of a printable character, as ps does. */
char *make_printable(char *text);

static inline void *must(void *allocated)
{
	if (!allocated)
		errx(EXIT_FAILURE, "out of memory");
	return allocated;
}

static inline bool is_default(const char *name)
{
	return !strcmp(name, KPOOL_DEFAULT_POOL);
}

static inline void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "write error");
}

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* A quantile of a histogram, or 0 for none. */
static inline struct text format_estimate(uint64_t ns)
{
	/* The histogram knows nothing finer. */
	if (ns < NSEC_PER_USEC)
		return ns ? (struct text){ "<1us" } : (struct text){ "-" };
	return format_elapsed(ns);
}

static inline const char *plural(uint64_t count, const char *one, const char *many)
{
	return count == 1 ? one : many;
}

#endif /* KPOOLCTL_H */
