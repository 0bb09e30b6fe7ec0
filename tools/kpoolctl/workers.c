// SPDX-License-Identifier: GPL-2.0
/* workers, interrupt and cancel: why a pool is stuck, and freeing it. */
#include <pwd.h>

#include "kpoolctl.h"
#include "table.h"

static const char *const states[] = {
	[KPOOL_WORKER_STARTING] = "starting",
	[KPOOL_WORKER_IDLE] = "idle",
	[KPOOL_WORKER_RUNNING] = "running",
	[KPOOL_WORKER_FINISHING] = "finishing",
	[KPOOL_WORKER_EXITING] = "exiting",
};

static struct kpool_worker_entry entries[KPOOL_MAX_WORKERS];
static struct kpool_origin_entry origins[KPOOL_MAX_WORKERS];

/* Of indexes into the two. */
static int longest_first(const void *left, const void *right)
{
	const struct kpool_worker_entry *a = &entries[*(const int *)left];
	const struct kpool_worker_entry *b = &entries[*(const int *)right];

	if (a->elapsed_ms != b->elapsed_ms)
		return a->elapsed_ms > b->elapsed_ms ? -1 : 1;
	return a->pid - b->pid;
}

/* What is not known is null in JSON, and a dash that keeps the columns apart in text. */
static void add_origin(struct libscols_line *row, int pid, struct kpool_origin_entry *origin,
		       bool json)
{
	const char *unknown = json ? "" : "-";
	const struct passwd *user;

	if (pid)
		table_cell(row, "%d", pid);
	else
		table_cell(row, "%s", unknown);
	if (!*origin->command)
		return;

	user = getpwuid(origin->uid);
	if (json)
		table_cell(row, "%u", origin->uid);
	if (user)
		table_cell(row, "%s", make_printable(user->pw_name));
	else
		table_cell(row, "%u", origin->uid);
	table_cell(row, "%s", *origin->cgroup ? make_printable(origin->cgroup) : unknown);
	table_cell(row, "%s", make_printable(origin->command));
}

static void add_worker(struct libscols_line *row, const struct kpool_worker_entry *worker,
		       struct kpool_origin_entry *origin, bool json)
{
	bool busy = worker->state == KPOOL_WORKER_RUNNING ||
		    worker->state == KPOOL_WORKER_FINISHING;

	table_cell(row, "%d", worker->pid);
	table_cell(row, "%s", worker->interrupted && busy	    ? "interrupted" :
			      worker->state < ARRAY_SIZE(states) ? states[worker->state] : "unknown");
	table_cell(row, "%c", worker->thread_state);
	if (!busy)
		return;
	if (json)
		table_cell(row, "%u", worker->elapsed_ms);
	else
		table_cell(row, "%s", format_elapsed(worker->elapsed_ms * NSEC_PER_MSEC).str);
	table_cell(row, "%s", worker->what);
	if (worker->submitter || *origin->command)
		add_origin(row, worker->submitter, origin, json);
}

static int read_workers(const char *name)
{
	int fd = open_device(NULL);
	int count = kpool_pool_origins(fd, name, entries, origins, KPOOL_MAX_WORKERS);

	/* After an upgrade, the loaded module may be one that records no origins. */
	if (count == -E2BIG)
		count = kpool_pool_workers(fd, name, entries, KPOOL_MAX_WORKERS);
	if (count < 0)
		fail(name, "list the workers of", count);
	return MIN(count, KPOOL_MAX_WORKERS);
}

static int list_workers(int argc, char **argv)
{
	struct libscols_table *table = table_new("workers");
	int option, count, order[KPOOL_MAX_WORKERS];
	bool json;

	while ((option = next_option(argc, argv)))
		table_option(table, option);
	json = scols_table_is_json(table);
	count = read_workers(pool_name(operands(argc, argv, 1, 1)[0]));
	for (int i = 0; i < count; i++)
		order[i] = i;
	qsort(order, count, sizeof(*order), longest_first);

	table_column(table, "PID", "pid", SCOLS_JSON_NUMBER);
	table_column(table, "STATE", "state", SCOLS_JSON_STRING);
	table_column(table, "S", "thread_state", SCOLS_JSON_STRING);
	table_column(table, "TIME", "elapsed_ms", SCOLS_JSON_NUMBER);
	table_column(table, "TASK", "task", SCOLS_JSON_STRING);
	table_column(table, "SUBMITTER", "submitter", SCOLS_JSON_NUMBER);
	if (json)
		table_column(table, NULL, "uid", SCOLS_JSON_NUMBER);
	table_column(table, "USER", "user", SCOLS_JSON_STRING);
	table_column(table, "CGROUP", "cgroup", SCOLS_JSON_STRING);
	table_column(table, "COMMAND", "command", SCOLS_JSON_STRING);
	for (int i = 0; i < count; i++)
		add_worker(table_row(table), &entries[order[i]], &origins[order[i]], json);
	table_finish(table);
	return EXIT_SUCCESS;
}

const struct command workers_command = {
	.name = "workers",
	.operands = "NAME",
	.summary = "show what each worker is running, for whom and how long",
	.details =
	"The longest run comes first. S is the thread's state as in ps: R runs, S sleeps,\n"
	"D sleeps and may be deaf to an interrupt, I is idle. TASK is an operation or a\n"
	"driver's function. /proc/PID/stack shows where a worker sleeps. USER, CGROUP and\n"
	"COMMAND are the submitter's as they were at the submit.\n",
	.options = TABLE_OPTIONS(),
	.option_help = TABLE_HELP,
	.examples =
	" kpoolctl workers default\n"
	" kpoolctl workers default --json\n",
	.run = list_workers,
};

static int interrupt_worker(int argc, char **argv)
{
	char **words = operands_only(argc, argv, 2, 2);
	const char *name = pool_name(words[0]);
	int pid = number_value("PID", words[1], 1, INT_MAX);
	int error = kpool_pool_interrupt(open_device(NULL), name, pid);

	if (error == -ESRCH)
		errx(EXIT_FAILURE, "%d is no worker of pool '%s'; 'kpoolctl workers %s' shows them",
		     pid, name, name);
	if (error == -EALREADY)
		errx(EXIT_FAILURE, "worker %d is running no task", pid);
	if (error == -EACCES)
		errx(EXIT_FAILURE, "worker %d runs a task of the pool's driver, which %s", pid,
		     "does not allow interrupts (KPOOL_USER_INTERRUPT)");
	if (error)
		fail(name, "interrupt a worker of", error);
	return EXIT_SUCCESS;
}

const struct command interrupt_command = {
	.name = "interrupt",
	.operands = "NAME PID",
	.summary = "interrupt the task that one worker is running",
	.details = "The task's sleeps end early, and the worker goes on to the next task.\n",
	.examples =
	" kpoolctl workers default\n"
	" kpoolctl interrupt default 1234\n",
	.run = interrupt_worker,
};

static int cancel_requests(int argc, char **argv)
{
	const char *name = pool_name(operands_only(argc, argv, 1, 1)[0]);
	int count = kpool_pool_cancel(open_device(NULL), name);

	if (count < 0)
		fail(name, "cancel the requests of", count);
	printf("%d %s cancelled or interrupted\n", count, plural(count, "request", "requests"));
	return EXIT_SUCCESS;
}

const struct command cancel_command = {
	.name = "cancel",
	.operands = "NAME",
	.summary = "cancel every program's requests on a pool, which goes on",
	.details =
	"Waiting requests never run, and running ones are interrupted, detached ones too.\n"
	"A driver's own tasks are left alone.\n",
	.examples = " kpoolctl cancel default\n",
	.run = cancel_requests,
};
