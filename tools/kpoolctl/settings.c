// SPDX-License-Identifier: GPL-2.0
/* create and set, and the plans that they share with apply. */
#include "kpoolctl.h"
#include "settings.h"

#define DEFAULT_CAPACITY	1024
#define DEFAULT_KEEP_ALIVE_MS	60000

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
	OPT_NICE,
	OPT_RT,
	OPT_CPUS,
	OPT_CGROUP,
	OPT_GROUP,
	OPT_TIME_LIMIT,
	OPT_NO_POLL,
	OPT_LOCAL,
	OPT_PRESTART,
};

#define SETTING_OPTIONS(...) OPTIONS(					\
	{ "core", required_argument, NULL, OPT_CORE },			\
	{ "max", required_argument, NULL, OPT_MAX },			\
	{ "queue", required_argument, NULL, OPT_QUEUE },		\
	{ "keep-alive", required_argument, NULL, OPT_KEEP_ALIVE },	\
	{ "policy", required_argument, NULL, OPT_POLICY },		\
	{ "stall", required_argument, NULL, OPT_STALL },		\
	{ "nice", required_argument, NULL, OPT_NICE },			\
	{ "rt", required_argument, NULL, OPT_RT },			\
	{ "cpus", required_argument, NULL, OPT_CPUS },			\
	{ "cgroup", required_argument, NULL, OPT_CGROUP },		\
	{ "group", required_argument, NULL, OPT_GROUP },		\
	{ "time-limit", required_argument, NULL, OPT_TIME_LIMIT },	\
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
	" --nice N              the workers' nice value: -20 to 19\n"		\
	" --rt N                their real-time priority instead: 1 to 99, or 0\n"	\
	" --cpus LIST           where they run, as in 0-3,8; or all\n"		\
	" --cgroup PATH         their cgroup, as in /proc/PID/cgroup; / for the root\n"	\
	" --group NAME          only this group and root may attach; or none\n"	\
	" --time-limit TIME     interrupt a request that runs this long: 1ms to 24d, or none\n" \
	" --[no-]eager          grow to --max before queueing\n"		\
	" --[no-]core-timeout   let core workers leave after the keep-alive too\n"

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
	case OPT_NICE:
		take_nice(&plan->limits, optarg);
		return KPOOL_SET_PRIORITY;
	case OPT_RT:
		plan->limits.rt_priority = number_value("--rt", optarg, 0, 99);
		return KPOOL_SET_PRIORITY;
	case OPT_CPUS:
		take_cpus(&plan->limits, optarg);
		return KPOOL_SET_CPUMASK;
	case OPT_CGROUP:
		take_cgroup(&plan->limits, optarg);
		return KPOOL_SET_CGROUP;
	case OPT_GROUP:
		take_group(&plan->limits, optarg);
		return KPOOL_SET_GROUP;
	case OPT_TIME_LIMIT:
		plan->limits.time_limit_ms = time_limit_value(optarg);
		return KPOOL_SET_TIME_LIMIT;
	case OPT_EAGER:
	case OPT_NO_EAGER:
		set_flag(settings, KPOOL_EAGER, option == OPT_EAGER);
		return KPOOL_SET_EAGER;
	case OPT_CORE_TIMEOUT:
	case OPT_NO_CORE_TIMEOUT:
		set_flag(settings, KPOOL_CORE_TIMEOUT, option == OPT_CORE_TIMEOUT);
		return KPOOL_SET_CORE_TIMEOUT;
	case OPT_NO_POLL:
	case OPT_LOCAL:
		settings->flags |= option == OPT_LOCAL ? KPOOL_LOCAL : KPOOL_NO_POLL;
		return 0;
	default:
		plan->prestart = true;
		return 0;
	}
}

void parse_plan(int argc, char **argv, struct plan *plan)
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
	if (plan->limits.nice && plan->limits.rt_priority)
		misuse("--nice must be 0 with --rt");
	if (*plan->limits.cgroup && ((settings->flags & KPOOL_LOCAL) || is_default(plan->name)))
		misuse("--cgroup is not for 'default', nor with --local");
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

void plan_from(struct plan *plan, const struct kpool_settings *base)
{
	struct kpool_settings *settings = &plan->settings;
	unsigned int fields = plan->fields;

	/* A pool of a fixed size stays one. */
	if ((fields & KPOOL_SET_MAX_SIZE) && !(fields & KPOOL_SET_CORE_SIZE) &&
	    base->core_size == base->max_size) {
		settings->core_size = settings->max_size;
		plan->fields |= KPOOL_SET_CORE_SIZE;
	} else if (!(fields & KPOOL_SET_CORE_SIZE)) {
		settings->core_size = base->core_size;
	}
	if (!(fields & KPOOL_SET_MAX_SIZE))
		settings->max_size = base->max_size;
	if (!(fields & KPOOL_SET_QUEUE_CAPACITY))
		settings->queue_capacity = base->queue_capacity;
	if (!(fields & KPOOL_SET_KEEP_ALIVE))
		settings->keep_alive_ms = base->keep_alive_ms;
	if (!(fields & KPOOL_SET_EAGER))
		set_flag(settings, KPOOL_EAGER, base->flags & KPOOL_EAGER);
}

/* After the call that made or retuned the pool. Returns the exit status. */
static int conclude(int fd, const struct plan *plan, const char *action, int error, const char *why)
{
	if (error == -EINVAL && *why) {
		warnx("cannot %s pool '%s': %s", action, plan->name, why);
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

int create_as_planned(int fd, const struct plan *plan)
{
	char why[KPOOL_WHY_SIZE];
	int error = kpool_pool_create_limited(fd, plan->name, &plan->settings, &plan->limits, why);

	return conclude(fd, plan, "create", error, why);
}

int retune_as_planned(int fd, const struct plan *plan)
{
	struct kpool_settings settings = plan->settings;
	char why[KPOOL_WHY_SIZE];
	int error, status;

	settings.flags &= ~CREATION_FLAGS;
	error = kpool_pool_set_limited(fd, plan->name, &settings, &plan->limits, plan->fields, why);
	status = conclude(fd, plan, "retune", error, why);
	if (status == EXIT_MISUSE && (plan->fields & ALL_FIELDS))
		show_unchanged(fd, plan->name);
	return status;
}

static int create(int argc, char **argv)
{
	struct plan plan;

	parse_plan(argc, argv, &plan);
	return create_as_planned(open_device(NULL), &plan);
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
				   { "local", no_argument, NULL, OPT_LOCAL },
				   { "prestart", no_argument, NULL, OPT_PRESTART }),
	.option_help = SETTING_HELP
	" --no-poll             never spin while waiting for work\n"
	" --local               a queue for each CPU: faster, with no order among them\n"
	" --prestart            start the core workers now\n",
	.examples =
	" kpoolctl create fixed --max 8\n"
	" kpoolctl create elastic --core 2 --max 32 --eager --keep-alive 90s\n"
	" kpoolctl create ordered --max 1 --queue 100 --policy block\n"
	" kpoolctl create batch --nice 10 --cgroup /batch --time-limit 1h\n",
	.run = create,
};

static int set(int argc, char **argv)
{
	struct kpool_info pool;
	struct plan plan;
	int fd, error;

	parse_plan(argc, argv, &plan);
	if (!plan.fields)
		misuse("expected a setting to change");
	fd = open_device(NULL);
	error = kpool_pool_info(fd, plan.name, &pool);
	if (error)
		fail(plan.name, "retune", error);
	plan_from(&plan, &pool.settings);
	return retune_as_planned(fd, &plan);
}

const struct command set_command = {
	.name = "set",
	.operands = "NAME",
	.summary = "change a pool's settings, all at once or not at all",
	.details = "Where --core equals --max, --max alone changes both.\n",
	.options = SETTING_OPTIONS(),
	.option_help = SETTING_HELP,
	.examples =
	" kpoolctl set default --core 8 --max 32\n"
	" kpoolctl set jobs --policy caller-runs --no-eager\n",
	.run = set,
};
