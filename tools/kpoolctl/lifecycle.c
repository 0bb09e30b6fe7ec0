// SPDX-License-Identifier: GPL-2.0
/* prestart, shutdown and destroy. */
#include "kpoolctl.h"

enum { OPT_NOW = FIRST_LONG_OPTION, OPT_WAIT };

#define NOW_HELP " --now                 cancel queued tasks and interrupt running ones\n"

static int prestart(int argc, char **argv)
{
	const char *name = pool_name(operands_only(argc, argv, 1, 1)[0]);
	int started = kpool_pool_prestart(open_device(NULL), name, UINT_MAX);

	if (started < 0)
		fail(name, "prestart", started);
	printf("started %d %s\n", started, plural(started, "worker", "workers"));
	return EXIT_SUCCESS;
}

const struct command prestart_command = {
	.name = "prestart",
	.operands = "NAME",
	.summary = "start a pool's core workers ahead of any work",
	.examples = " kpoolctl prestart default\n",
	.run = prestart,
};

static const char *parse_ending(int argc, char **argv, unsigned int *flags)
{
	int option;

	*flags = 0;
	while ((option = next_option(argc, argv)))
		*flags |= option == OPT_NOW ? KPOOL_SHUTDOWN_NOW : KPOOL_SHUTDOWN_WAIT;
	return pool_name(operands(argc, argv, 1, 1)[0]);
}

/* A drain can take hours, so tell whoever is watching what it waits for. */
static void announce_drain(int fd, const char *name, unsigned int flags)
{
	struct kpool_info pool;

	if ((flags & KPOOL_SHUTDOWN_NOW) || !isatty(STDERR_FILENO) ||
	    kpool_pool_info(fd, name, &pool) || pool.driver ||
	    kpool_pool_shutdown(fd, name, 0) < 0 || !(pool.counters.active + pool.counters.queued))
		return;
	warnx("waiting for %u active and %u queued tasks; --now would end them",
	      pool.counters.active, pool.counters.queued);
}

static int report_ending(const char *name, const char *action, int cancelled)
{
	if (cancelled < 0)
		fail(name, action, cancelled);
	if (cancelled)
		printf("cancelled %d queued %s\n", cancelled, plural(cancelled, "task", "tasks"));
	return EXIT_SUCCESS;
}

static int shut_down(int argc, char **argv)
{
	unsigned int flags;
	const char *name = parse_ending(argc, argv, &flags);
	int fd = open_device(NULL);

	if (flags & KPOOL_SHUTDOWN_WAIT)
		announce_drain(fd, name, flags);
	return report_ending(name, "shut down", kpool_pool_shutdown(fd, name, flags));
}

const struct command shutdown_command = {
	.name = "shutdown",
	.operands = "NAME",
	.summary = "make a pool refuse new tasks, and finish those it has",
	.details = "There is no way back. The pool stays listed until it is destroyed.\n",
	.options = OPTIONS({ "now", no_argument, NULL, OPT_NOW },
			   { "wait", no_argument, NULL, OPT_WAIT }),
	.option_help = NOW_HELP " --wait                return only once the pool has terminated\n",
	.examples =
	" kpoolctl shutdown jobs\n"
	" kpoolctl shutdown jobs --now --wait\n",
	.run = shut_down,
};

static int destroy(int argc, char **argv)
{
	unsigned int flags;
	const char *name = parse_ending(argc, argv, &flags);
	int fd = open_device(NULL);

	announce_drain(fd, name, flags);
	return report_ending(name, "destroy", kpool_pool_destroy(fd, name, flags));
}

const struct command destroy_command = {
	.name = "destroy",
	.operands = "NAME",
	.summary = "shut a pool down, wait for its tasks and remove it",
	.details = "Ctrl-C ends the wait, and leaves the pool shut down but listed.\n",
	.options = OPTIONS({ "now", no_argument, NULL, OPT_NOW }),
	.option_help = NOW_HELP,
	.examples =
	" kpoolctl destroy jobs\n"
	" kpoolctl destroy jobs --now\n",
	.run = destroy,
};
