// SPDX-License-Identifier: GPL-2.0
/*
 * submit: running any operation. A signal needs no handler: the kernel
 * cancels what is in flight when the descriptor closes.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "kpoolctl.h"
#include "outcome.h"

#define MAX_COUNT	1000000000
#define BATCH		256
#define MAX_ERRNO	4095

enum { OPT_RAW = FIRST_LONG_OPTION, OPT_PRIORITY, OPT_TIME_LIMIT };

struct run {
	const char *pool, *argument, *input_path, *file_path;
	uint64_t count;
	bool detach, wait;
	enum kpool_request_priority priority;
	uint32_t time_limit_ms;
	enum style style;

	int fd;
	struct kpool_op_info op;
	struct kpool_request requests[BATCH];
	uint64_t offered, in_flight, rejected;
	uint64_t failures[MAX_ERRNO + 1];
};

static int open_for_reading(const char *path, int flags)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_NOCTTY | flags) : STDIN_FILENO;

	if (fd < 0)
		err(EXIT_FAILURE, "%s", quote_if_needed(path));
	return fd;
}

/* A FIFO's writer is not waited for. But with O_NONBLOCK, a drive with no medium looks empty. */
static int open_for_operation(const char *path)
{
	struct stat status;

	return open_for_reading(path, !stat(path, &status) && S_ISFIFO(status.st_mode) ? O_NONBLOCK : 0);
}

static void prepare_timed(struct run *run, struct kpool_request *request, uint64_t max_ns)
{
	static uint64_t ns;

	if (!run->argument || run->input_path)
		misuse("'%s' needs a time, such as 2s", run->op.name);
	ns = duration_value(run->op.name, run->argument, 0, max_ns);
	kpool_prep(request, 0, run->op.id, &ns, sizeof(ns), 0);
}

static void prepare_hash(struct run *run, struct kpool_request *request)
{
	static const struct kpool_hash_input input = { 0, KPOOL_HASH_TO_END, "sha256" };

	if (!run->argument == !run->file_path || run->input_path)
		misuse("'hash' needs one file");
	run->file_path = run->file_path ?: run->argument;
	kpool_prep_hash(request, 0, -1, &input);
}

static void prepare_bytes(struct run *run, struct kpool_request *request)
{
	static char contents[KPOOL_MAX_INPUT + 1];
	const struct kpool_op_info *op = &run->op;
	const char *input = run->argument ?: "";
	size_t length = strlen(input);

	if (run->input_path) {
		FILE *file = must(fdopen(open_for_reading(run->input_path, 0), "r"));

		if (run->argument)
			misuse("give ARG or --input, not both");
		input = contents;
		length = fread(contents, 1, sizeof(contents), file);
		if (ferror(file))
			err(EXIT_FAILURE, "%s", quote_if_needed(run->input_path));
	}
	if (length && !op->max_input)
		misuse("'%s' takes no input", op->name);
	if (length < op->min_input || length > op->max_input)
		misuse("'%s' takes %u to %u bytes of input", op->name, op->min_input, op->max_input);
	kpool_prep(request, 0, op->id, input, length, op->max_output);
}

static void prepare(struct run *run, const char *op)
{
	struct kpool_request request;

	if (kpool_op_find(run->fd, op, &run->op))
		errx(EXIT_FAILURE, "no such operation %s; 'kpoolctl ops' shows the operations",
		     quote(op));
	if (run->op.id == KPOOL_OP_SLEEP)
		prepare_timed(run, &request, KPOOL_MAX_SLEEP_NS);
	else if (run->op.id == KPOOL_OP_SPIN)
		prepare_timed(run, &request, KPOOL_MAX_SPIN_NS);
	else if (run->op.id == KPOOL_OP_HASH)
		prepare_hash(run, &request);
	else
		prepare_bytes(run, &request);

	if (!run->file_path != !(run->op.op_flags & KPOOL_OP_NEEDS_FILE))
		misuse("'%s' %s --file", run->op.name, run->file_path ? "takes no" : "needs");
	if (run->file_path)
		request.fd = open_for_operation(run->file_path);
	request.flags = run->detach ? KPOOL_REQUEST_DETACHED : 0;
	request.time_limit_ms = run->time_limit_ms;
	kpool_set_priority(&request, run->priority);
	for (int i = 0; i < BATCH; i++)
		run->requests[i] = request;
}

/* Offers up to @count requests and collects. Returns why the pool took no more, or 0. */
static int exchange(struct run *run, unsigned int count, unsigned int min_completions)
{
	static char output[KPOOL_MAX_OUTPUT];
	struct kpool_completion completions[BATCH];
	struct kpool_batch batch = {
		.requests = run->requests,
		.nr_requests = count,
		.flags = run->wait ? KPOOL_EXECUTE_WAIT : 0,
		.completions = completions,
		.min_completions = min_completions,
		.max_completions = BATCH,
		.output = output,
		.output_size = sizeof(output),
	};

	for (unsigned int i = 0; i < count; i++)
		run->requests[i].cookie = run->offered + i + 1;
	flush_output();	/* the call may take long */
	kpool_exchange(run->fd, &batch);
	if (min_completions && !batch.collected && batch.collect_error != -EINTR)
		fail(run->pool, "collect from", batch.collect_error);
	run->offered += batch.submitted;
	run->in_flight += run->detach ? 0 : batch.submitted;
	run->in_flight -= batch.collected;
	for (unsigned int i = 0; i < batch.collected; i++) {
		if (completions[i].result < 0)
			run->failures[MIN(-(int64_t)completions[i].result, MAX_ERRNO)]++;
		print_outcome(&completions[i], run->style);
	}
	return batch.submit_error;
}

/* One descriptor holds only so many requests. */
static void make_room(struct run *run)
{
	if (run->in_flight) {
		exchange(run, 0, MIN(run->in_flight, BATCH));
	} else {
		/* These are detached, so they go on without it. */
		close(run->fd);
		run->fd = open_device(run->pool);
	}
}

/* Returns false if an error kept some requests from being offered. */
static bool offer_all(struct run *run)
{
	uint64_t room_made_at = 0;

	while (run->offered < run->count) {
		int error = exchange(run, MIN(run->count - run->offered, BATCH), 0);

		if (error == -EAGAIN) {
			if (!run->rejected++)
				explain(run->pool, "submit to", error);
			print_outcome(&(struct kpool_completion){ .cookie = ++run->offered,
								  .result = error }, run->style);
		} else if (error == -EBUSY && (run->in_flight || run->offered > room_made_at)) {
			make_room(run);
			room_made_at = run->offered;
		} else if (error == -ESHUTDOWN) {
			explain(run->pool, "submit to", error);
			return false;
		} else if (error == -EUSERS) {
			warnx("pool '%s' has too many tenants: %d pairs of a user and a cgroup, or %d of one user",
			      run->pool, KPOOL_MAX_TENANTS, KPOOL_MAX_USER_TENANTS);
			return false;
		} else if (error && error != -EINTR) {
			warnx("'%s' refused the request: %s", run->op.name,
			      error == -ENOENT ? "its module was unloaded" : strerror(-error));
			return false;
		}
	}
	return true;
}

static bool report(const struct run *run, uint64_t count, const char *outcome, const char *why)
{
	if (count)
		warnx("%" PRIu64 " of %" PRIu64 " %s %s%s", count, run->count,
		      plural(run->count, "request", "requests"), outcome, why);
	return count;
}

static bool report_all(const struct run *run)
{
	bool failed = report(run, run->rejected, "rejected", "; --wait would wait for room");

	for (int error = 1; error <= MAX_ERRNO; error++) {
		uint64_t count = run->failures[error];

		if (error == ENOBUFS)
			failed |= report(run, count, "discarded", " by the pool's policy");
		else if (error == ECANCELED)
			failed |= report(run, count, "cancelled", "");
		else if (error == EINTR)
			failed |= report(run, count, "interrupted", "");
		else if (error == ETIMEDOUT)
			failed |= report(run, count, "timed out", "");
		else if (count)
			failed |= report(run, count, "failed: ", strerror(error));
	}
	return failed;
}

static void choose_style(struct run *run, enum style style)
{
	if (run->style != STYLE_PLAIN && run->style != style)
		misuse("give only one of --raw, --verbose and --json");
	run->style = style;
}

static enum kpool_request_priority priority_value(const char *text)
{
	if (same_word(text, "low"))
		return KPOOL_LOW;
	if (same_word(text, "high"))
		return KPOOL_HIGH;
	if (!same_word(text, "normal"))
		misuse("--priority must be low, normal or high, not %s", quote(text));
	return KPOOL_NORMAL;
}

static int submit(int argc, char **argv)
{
	struct run run = { .count = 1 };
	bool all_offered;
	char **words;
	int option;

	while ((option = next_option(argc, argv))) {
		if (option == 'c')
			run.count = number_value("--count", optarg, 1, MAX_COUNT);
		else if (option == 'i')
			run.input_path = optarg;
		else if (option == 'f')
			run.file_path = optarg;
		else if (option == OPT_PRIORITY)
			run.priority = priority_value(optarg);
		else if (option == OPT_TIME_LIMIT)
			run.time_limit_ms = time_limit_value(optarg);
		else if (option == OPT_RAW)
			choose_style(&run, STYLE_RAW);
		else if (option == 'v' || option == 'J')
			choose_style(&run, option == 'v' ? STYLE_VERBOSE : STYLE_JSON);
		run.detach |= option == 'd';
		run.wait |= option == 'w';
	}
	if (run.detach && (run.style == STYLE_VERBOSE || run.style == STYLE_JSON))
		misuse("a detached request has no result for --verbose or --json to show");
	words = operands(argc, argv, 2, 3);
	run.pool = pool_name(words[0]);
	run.argument = words[2];
	run.fd = open_device(run.pool);
	prepare(&run, words[1]);

	all_offered = offer_all(&run);
	while (run.in_flight)
		exchange(&run, 0, MIN(run.in_flight, BATCH));
	flush_output();
	return report_all(&run) || !all_offered ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command submit_command = {
	.name = "submit",
	.operands = "NAME OP [ARG]",
	.summary = "run an operation in a pool",
	.details =
	"ARG is a time for sleep and spin, a file for hash, and the input itself for\n"
	"other operations. Each output is printed in hexadecimal; a request that has none\n"
	"shows its result, unless that is 0. The exit status is 1 unless every request\n"
	"succeeded. Ctrl-C cancels those that are not detached.\n",
	.options = OPTIONS({ "count", required_argument, NULL, 'c' },
			   { "detach", no_argument, NULL, 'd' },
			   { "wait", no_argument, NULL, 'w' },
			   { "priority", required_argument, NULL, OPT_PRIORITY },
			   { "time-limit", required_argument, NULL, OPT_TIME_LIMIT },
			   { "input", required_argument, NULL, 'i' },
			   { "file", required_argument, NULL, 'f' },
			   { "verbose", no_argument, NULL, 'v' },
			   { "json", no_argument, NULL, 'J' },
			   { "raw", no_argument, NULL, OPT_RAW }),
	.option_help =
	" -c, --count N         submit N requests: 1 to 1000000000\n"
	" -d, --detach          return once they are accepted, and leave them running\n"
	" -w, --wait            wait for room in a saturated pool, whatever its policy\n"
	"     --priority LEVEL  their place in the queue: low, normal or high\n"
	"     --time-limit TIME interrupt each one that runs this long: 1ms to 24d, or none\n"
	" -i, --input FILE      take the input from FILE; - for standard input\n"
	" -f, --file FILE       the file for an operation that needs one\n"
	" -v, --verbose         print a line for each request, with its result and output\n"
	" -J, --json            the same, each line as JSON\n"
	"     --raw             print outputs as they are\n",
	.examples =
	" kpoolctl submit default sleep 2s\n"
	" kpoolctl submit default spin 500us --count 10000 --wait\n"
	" kpoolctl submit jobs sleep 1m --count 4 --detach\n",
	.run = submit,
};
