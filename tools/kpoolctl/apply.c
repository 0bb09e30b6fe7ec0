// SPDX-License-Identifier: GPL-2.0
/* apply: giving a running machine the pools that a file would give a fresh one. */
#include "kpoolctl.h"
#include "settings.h"

#define CONFIG_FILE	"/etc/kpool.conf"
#define PARAMETERS	"/sys/module/kpool/parameters/"

enum { OPT_DRY_RUN = FIRST_LONG_OPTION, OPT_PRUNE };

static uint32_t read_parameter(const char *path)
{
	FILE *file = fopen(path, "r");
	uint32_t value;

	if (!file || fscanf(file, "%" SCNu32, &value) != 1)
		err(EXIT_FAILURE, "%s", path);
	fclose(file);
	return value;
}

/* Only limits that change are named, so that a module which lacks them need not be asked. */
static void reset_the_rest(struct plan *plan, const struct kpool_info *pool)
{
	plan->fields = ALL_FIELDS | limits_that_differ(&plan->limits, &pool->limits);
}

/* What its line does not give, "default" gets as it was when the module had loaded. */
static int apply_to_default(int fd, const struct kpool_info *pool, struct plan *plan)
{
	plan_from(plan, &(struct kpool_settings){
		.core_size = read_parameter(PARAMETERS "core_size"),
		.max_size = read_parameter(PARAMETERS "max_size"),
		.queue_capacity = read_parameter(PARAMETERS "queue_capacity"),
		.keep_alive_ms = read_parameter(PARAMETERS "keep_alive_ms"),
		.flags = KPOOL_EAGER,
	});
	reset_the_rest(plan, pool);
	return retune_as_planned(fd, plan);
}

/* Why no retune can make @pool what @plan asks for, or NULL. */
static const char *beyond_retuning(const struct kpool_info *pool, const struct plan *plan)
{
	if (pool->driver || is_default(pool->name))
		return NULL;
	if (pool->counters.state != KPOOL_RUNNING)
		return "it has been shut down";
	if ((pool->settings.flags ^ plan->settings.flags) & CREATION_FLAGS)
		return "--local and --no-poll are fixed at creation";
	return NULL;
}

/* Lets its tasks finish. Returns the exit status. */
static int remove_pool(int fd, const struct kpool_info *pool, const char *why)
{
	unsigned int tasks = pool->counters.active + pool->counters.queued;
	int error;

	printf("destroying pool '%s': %s\n", pool->name, why);
	if (tasks)
		printf("waiting for its %u %s; 'kpoolctl cancel %s' would end that\n", tasks,
		       plural(tasks, "task", "tasks"), pool->name);
	flush_output();
	error = kpool_pool_destroy(fd, pool->name, 0);
	if (error >= 0 || error == -ENOENT)
		return EXIT_SUCCESS;
	explain(pool->name, "destroy", error);
	return EXIT_FAILURE;
}

static int retune(int fd, const struct kpool_info *pool, struct plan *plan)
{
	int status;

	if (is_default(pool->name)) {
		status = apply_to_default(fd, pool, plan);
	} else {
		/* Only the driver knows what its pool's settings were at first. */
		if (pool->driver)
			plan_from(plan, &pool->settings);
		else
			reset_the_rest(plan, pool);
		status = retune_as_planned(fd, plan);
	}
	if (status || !(plan->settings.flags & CREATION_FLAGS & ~pool->settings.flags))
		return status;
	warnx("pool '%s' cannot be made anew, so it stays without --local and --no-poll", pool->name);
	return EXIT_FAILURE;
}

static bool is_planned(const char *name, const struct plan *plans, int count)
{
	while (count--)
		if (!strcmp(name, plans[count].name))
			return true;
	return false;
}

static int prune(int fd, const struct plan *plans, int count)
{
	struct kpool_info pool = {};
	int status = 0;

	while (!kpool_pool_next(fd, &pool)) {
		if (pool.driver || is_planned(pool.name, plans, count))
			continue;
		status |= is_default(pool.name) ?
			  apply_to_default(fd, &pool, &(struct plan){ .name = KPOOL_DEFAULT_POOL }) :
			  remove_pool(fd, &pool, "the file does not name it");
	}
	return status;
}

/* A pool that must be made anew can take long to finish its tasks, so those come last. */
static int apply_plans(int fd, struct plan *plans, int count)
{
	struct plan *later[KPOOL_MAX_USER_POOLS];
	int nr_later = 0, status = 0;
	struct kpool_info pool;

	for (struct plan *plan = plans; plan < plans + count; plan++) {
		if (kpool_pool_info(fd, plan->name, &pool))
			status |= create_as_planned(fd, plan);
		else if (beyond_retuning(&pool, plan))
			later[nr_later++] = plan;
		else
			status |= retune(fd, &pool, plan);
	}
	for (int i = 0; i < nr_later; i++) {
		const char *why = kpool_pool_info(fd, later[i]->name, &pool) ? NULL :
				  beyond_retuning(&pool, later[i]);

		status |= (why ? remove_pool(fd, &pool, why) : 0) ?: create_as_planned(fd, later[i]);
	}
	return status;
}

static int apply(int argc, char **argv)
{
	static struct plan plans[KPOOL_MAX_USER_POOLS];
	bool dry_run = false, pruning = false;
	int count, fd, option, status;

	while ((option = next_option(argc, argv))) {
		dry_run |= option == OPT_DRY_RUN;
		pruning |= option == OPT_PRUNE;
	}
	count = read_plans(operands(argc, argv, 0, 1)[0] ?: CONFIG_FILE, plans);
	if (dry_run || !(count || pruning))
		return EXIT_SUCCESS;

	fd = open_device(NULL);
	status = pruning ? prune(fd, plans, count) : 0;
	status |= apply_plans(fd, plans, count);
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command apply_command = {
	.name = "apply",
	.operands = "[FILE]",
	.summary = "create or retune the pools that a file lists",
	.details =
	"Each line of FILE (default: " CONFIG_FILE "; - for standard input) has a\n"
	"pool's name and options of 'kpoolctl create'; # starts a comment. A pool ends up\n"
	"as its line would make it on a fresh machine: what the line omits is reset, and\n"
	"a pool that was shut down is made anew. A malformed file changes nothing.\n",
	.options = OPTIONS({ "dry-run", no_argument, NULL, OPT_DRY_RUN },
			   { "prune", no_argument, NULL, OPT_PRUNE }),
	.option_help =
	" --dry-run             only check the file\n"
	" --prune               destroy programs' pools that it omits, and reset 'default'\n",
	.examples =
	" kpoolctl apply\n"
	" echo 'backup --max 2 --policy block' | kpoolctl apply -\n",
	.run = apply,
};
