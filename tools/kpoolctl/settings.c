// SPDX-License-Identifier: GPL-2.0
/* create, set and apply: the commands that take a pool's settings. */
#include "kpoolctl.h"

#define CONFIG_FILE		"/etc/kpool.conf"
#define MAX_LINE		1024
#define DEFAULT_CAPACITY	1024
#define DEFAULT_KEEP_ALIVE_MS	60000
#define MAX_TIME_NS		(24 * 86400 * NSEC_PER_SEC)

enum {
	OPT_CORE = FIRST_LONG_OPTION,
	OPT_MAX,
	OPT_QUEUE,
	OPT_KEEP_ALIVE,
	OPT_POLICY,
	OPT_STALL,
	OPT_EAGER,
	OPT_NO_EAGER,
	OPT_CORE_TIMEOUT,
	OPT_NO_CORE_TIMEOUT,
	OPT_NO_POLL,
	OPT_PRESTART,
	OPT_DRY_RUN,
};

#define SETTING_OPTIONS(...) OPTIONS(					\
	{ "core", required_argument, NULL, OPT_CORE },			\
	{ "max", required_argument, NULL, OPT_MAX },			\
	{ "queue", required_argument, NULL, OPT_QUEUE },		\
	{ "keep-alive", required_argument, NULL, OPT_KEEP_ALIVE },	\
	{ "policy", required_argument, NULL, OPT_POLICY },		\
	{ "stall", required_argument, NULL, OPT_STALL },		\
	{ "eager", no_argument, NULL, OPT_EAGER },			\
	{ "no-eager", no_argument, NULL, OPT_NO_EAGER },		\
	{ "core-timeout", no_argument, NULL, OPT_CORE_TIMEOUT },	\
	{ "no-core-timeout", no_argument, NULL, OPT_NO_CORE_TIMEOUT }, ##__VA_ARGS__)

#define SETTING_HELP								\
	" --core N              workers added before anything is queued: 0 to --max\n"	\
	" --max N               the most workers: 1 to 4096\n"			\
	" --queue N             tasks that may wait: 0 to 16777216\n"		\
	" --keep-alive TIME     how long a spare worker stays: 0 to 24d, or forever\n"	\
	" --policy POLICY       when saturated: abort, caller-runs, discard,\n"	\
	"                       discard-oldest or block\n"			\
	" --stall TIME          log a queue that is stuck this long: 1ms to 24d, or never\n" \
	" --[no-]eager          grow to --max before queueing\n"		\
	" --[no-]core-timeout   let core workers leave after the keep-alive too\n"

/* One pool, as a command or a line of a file asks for it. */
struct plan {
	char name[KPOOL_NAME_MAX + 1];
	struct kpool_settings settings;
	unsigned int fields;	/* those that were given */
	bool prestart;
};

static uint32_t milliseconds_value(const char *what, const char *text, uint64_t min_ns)
{
	if (same_word(text, "forever") || same_word(text, "never"))
		return UINT32_MAX;
	return howmany(duration_value(what, text, min_ns, MAX_TIME_NS), NSEC_PER_MSEC);
}

static uint32_t policy_value(const char *text)
{
	int policy = parse_policy(text);

	if (policy < 0)
		misuse("--policy must be %s, not %s",
		       "abort, caller-runs, discard, discard-oldest or block", quote(text));
	return policy;
}

static void set_flag(struct kpool_settings *settings, uint32_t flag, bool on)
{
	settings->flags = on ? settings->flags | flag : settings->flags & ~flag;
}

/* Returns the field that the option gives. */
static unsigned int take_option(struct plan *plan, int option)
{
	struct kpool_settings *settings = &plan->settings;

	switch (option) {
	case OPT_CORE:
		settings->core_size = number_value("--core", optarg, 0, KPOOL_MAX_WORKERS);
		return KPOOL_SET_CORE_SIZE;
	case OPT_MAX:
		settings->max_size = number_value("--max", optarg, 1, KPOOL_MAX_WORKERS);
		return KPOOL_SET_MAX_SIZE;
	case OPT_QUEUE:
		settings->queue_capacity = number_value("--queue", optarg, 0, KPOOL_MAX_CAPACITY);
		return KPOOL_SET_QUEUE_CAPACITY;
	case OPT_KEEP_ALIVE:
		settings->keep_alive_ms = milliseconds_value("--keep-alive", optarg, 0);
		return KPOOL_SET_KEEP_ALIVE;
	case OPT_POLICY:
		settings->policy = policy_value(optarg);
		return KPOOL_SET_POLICY;
	case OPT_STALL:
		settings->stall_ms = milliseconds_value("--stall", optarg, NSEC_PER_MSEC);
		return KPOOL_SET_STALL;
	case OPT_EAGER:
	case OPT_NO_EAGER:
		set_flag(settings, KPOOL_EAGER, option == OPT_EAGER);
		return KPOOL_SET_EAGER;
	case OPT_CORE_TIMEOUT:
	case OPT_NO_CORE_TIMEOUT:
		set_flag(settings, KPOOL_CORE_TIMEOUT, option == OPT_CORE_TIMEOUT);
		return KPOOL_SET_CORE_TIMEOUT;
	case OPT_NO_POLL:
		settings->flags |= KPOOL_NO_POLL;
		return 0;
	default:
		plan->prestart = true;
		return 0;
	}
}

/* What is not given gets its value for a new pool. */
static void parse_plan(int argc, char **argv, struct plan *plan)
{
	struct kpool_settings *settings = &plan->settings;
	int option;

	*plan = (struct plan){ .settings = { .queue_capacity = DEFAULT_CAPACITY,
					     .keep_alive_ms = DEFAULT_KEEP_ALIVE_MS } };
	while ((option = next_option(argc, argv)))
		plan->fields |= take_option(plan, option);
	snprintf(plan->name, sizeof(plan->name), "%s", pool_name(operands(argc, argv, 1, 1)[0]));

	if (!settings->max_size)
		settings->max_size = settings->core_size ?:
				     MIN(sysconf(_SC_NPROCESSORS_ONLN), KPOOL_MAX_WORKERS);
	if (!(plan->fields & KPOOL_SET_CORE_SIZE))
		settings->core_size = settings->max_size;

	/* The kernel checks these too, but a file is refused before its first line takes effect. */
	if (settings->core_size > settings->max_size)
		misuse("--core must be from 0 to --max (%u), not %u", settings->max_size,
		       settings->core_size);
	if ((settings->flags & KPOOL_CORE_TIMEOUT) && !settings->keep_alive_ms)
		misuse("--keep-alive must be above 0 with --core-timeout");
}

/* A refused value clashes with one of these. */
static void show_unchanged(int fd, const char *name)
{
	struct kpool_info pool;

	if (!kpool_pool_info(fd, name, &pool))
		warnx("it keeps --core %u --max %u --keep-alive %s --%score-timeout",
		      pool.settings.core_size, pool.settings.max_size,
		      pool.settings.keep_alive_ms > INT32_MAX ? "forever" :
		      format_duration(pool.settings.keep_alive_ms * NSEC_PER_MSEC).str,
		      pool.settings.flags & KPOOL_CORE_TIMEOUT ? "" : "no-");
}

/* Returns the exit status. */
static int carry_out(int fd, const struct plan *plan, bool may_create, bool may_retune)
{
	struct kpool_settings changes = plan->settings;
	const char *action = "create";
	char why[KPOOL_WHY_SIZE];
	int error = -EEXIST;

	if (may_create)
		error = kpool_pool_create(fd, plan->name, &plan->settings, why);
	if (error == -EEXIST && may_retune) {
		action = "retune";
		changes.flags &= ~KPOOL_NO_POLL;
		error = kpool_pool_set(fd, plan->name, &changes, plan->fields, why);
	}
	if (error == -EINVAL && *why) {
		warnx("cannot %s pool '%s': %s", action, plan->name, why);
		if (may_retune)
			show_unchanged(fd, plan->name);
		return EXIT_MISUSE;
	}
	if (!error && plan->prestart) {
		action = "prestart";
		error = kpool_pool_prestart(fd, plan->name, UINT_MAX);
	}
	if (error < 0)
		explain(plan->name, action, error);
	return error < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int create(int argc, char **argv)
{
	struct plan plan;

	parse_plan(argc, argv, &plan);
	return carry_out(open_device(NULL), &plan, true, false);
}

const struct command create_command = {
	.name = "create",
	.operands = "NAME",
	.summary = "make a pool, which lasts until it is destroyed",
	.details =
	"A pool adds workers up to --core, then queues, then adds workers up to --max,\n"
	"and then applies its policy. --core and --max default to each other, or to the\n"
	"number of CPUs; the rest to --queue 1024 --keep-alive 1m --policy abort\n"
	"--stall 1m.\n",
	.options = SETTING_OPTIONS({ "no-poll", no_argument, NULL, OPT_NO_POLL },
				   { "prestart", no_argument, NULL, OPT_PRESTART }),
	.option_help = SETTING_HELP
	" --no-poll             never spin while waiting for work\n"
	" --prestart            start the core workers now\n",
	.examples =
	" kpoolctl create fixed --max 8\n"
	" kpoolctl create elastic --core 2 --max 32 --eager --keep-alive 90s\n"
	" kpoolctl create ordered --max 1 --queue 100 --policy block\n",
	.run = create,
};

static int set(int argc, char **argv)
{
	struct plan plan;

	parse_plan(argc, argv, &plan);
	if (!plan.fields)
		misuse("expected a setting to change");
	return carry_out(open_device(NULL), &plan, false, true);
}

const struct command set_command = {
	.name = "set",
	.operands = "NAME",
	.summary = "change a pool's settings, all at once or not at all",
	.options = SETTING_OPTIONS(),
	.option_help = SETTING_HELP,
	.examples =
	" kpoolctl set default --core 8 --max 32\n"
	" kpoolctl set jobs --policy caller-runs --no-eager\n",
	.run = set,
};

/* Returns whether the line names a pool. */
static bool parse_line(char *line, struct plan *plan)
{
	char *words[MAX_LINE / 2 + 3] = { "" };
	int count = 1;

	line[strcspn(line, "#")] = '\0';
	while ((words[count] = strtok_r(NULL, " \t\r\n", &line)))
		count++;
	if (count == 1)
		return false;

	optind = 0;
	current_command = &create_command;
	parse_plan(count, words, plan);
	return true;
}

static int read_plans(const char *path, struct plan plans[KPOOL_MAX_USER_POOLS])
{
	FILE *file = strcmp(path, "-") ? fopen(path, "r") : stdin;
	char line[MAX_LINE + 2], *origin;
	struct plan plan;
	int count = 0;

	for (size_t number = 1; file && fgets(line, sizeof(line), file); number++) {
		if (asprintf(&origin, "%s:%zu", quote_if_needed(path), number) < 0)
			err(EXIT_FAILURE, NULL);
		misuse_origin = origin;
		if (!strchr(line, '\n') && !feof(file))
			misuse("a line is text of at most %d bytes", MAX_LINE);
		if (parse_line(line, &plan)) {
			for (int i = 0; i < count; i++)
				if (!strcmp(plans[i].name, plan.name))
					misuse("pool '%s' has a line already", plan.name);
			if (count == KPOOL_MAX_USER_POOLS)
				misuse("a file names at most %d pools", KPOOL_MAX_USER_POOLS);
			plans[count++] = plan;
		}
		misuse_origin = NULL;
		free(origin);
	}
	if (!file || ferror(file) || fclose(file))
		err(EXIT_FAILURE, "%s", quote_if_needed(path));
	return count;
}

static int apply(int argc, char **argv)
{
	struct plan plans[KPOOL_MAX_USER_POOLS];
	int count, fd, status = EXIT_SUCCESS;
	bool dry_run = false;

	while (next_option(argc, argv))
		dry_run = true;
	count = read_plans(operands(argc, argv, 0, 1)[0] ?: CONFIG_FILE, plans);
	if (dry_run || !count)
		return EXIT_SUCCESS;

	fd = open_device(NULL);
	for (int i = 0; i < count; i++)
		if (carry_out(fd, &plans[i], true, true))
			status = EXIT_FAILURE;
	return status;
}

const struct command apply_command = {
	.name = "apply",
	.operands = "[FILE]",
	.summary = "create or retune the pools that a file lists",
	.details =
	"Each line of FILE (default: " CONFIG_FILE "; - for standard input) has a\n"
	"pool's name and options of 'kpoolctl create'; # starts a comment. A pool that\n"
	"exists gets the settings that its line gives. A malformed file changes nothing.\n",
	.options = OPTIONS({ "dry-run", no_argument, NULL, OPT_DRY_RUN }),
	.option_help = " --dry-run             only check the file\n",
	.examples =
	" kpoolctl apply\n"
	" echo 'backup --max 2 --policy block' | kpoolctl apply -\n",
	.run = apply,
};
