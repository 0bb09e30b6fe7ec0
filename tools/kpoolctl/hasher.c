// SPDX-License-Identifier: GPL-2.0
/*
 * A job is ready, then in flight, then finished, and is reported once all before
 * it have been. Finished jobs take no place in the pool, so one huge file holds
 * up the output but not the work. The kernel pins a file at submit, so no more
 * than one batch of descriptors is ever open. What the kernel may not read is a
 * stream, which this process hashes when its turn comes.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "hasher.h"
#include "kpoolctl.h"
#include "stream.h"

#define BATCH			32
#define MAX_COLLECT		256
#define MAX_BACKLOG		256		/* of a queue that others may need too */
#define MAX_UNREPORTED		(1U << 18)
#define REFRESH_NS		(200 * NSEC_PER_MSEC)
#define PROGRESS_DELAY_NS	(500 * NSEC_PER_MSEC)

struct hasher {
	int fd;
	const char *pool;
	struct kpool_hash_input input, stdin_input;
	unsigned int workers, window;
	bool pool_gone;
	dev_t refused_device;	/* the latest filesystem whose files are streams, or 0 */

	struct hash_job *oldest, **after_newest;
	struct hash_job *ready, **after_ready;
	unsigned int unreported, nr_ready, in_flight;

	bool progress, progress_shown;
	size_t files_done, total;
	uint64_t began, refreshed;
};

/*
 * How many requests to keep in flight. A pool that grows only once its queue is
 * full is filled if that puts more CPUs to work. In any other, room is left for
 * other submitters, who may be rejected where we would wait.
 */
static void measure_pool(struct hasher *hasher)
{
	struct kpool_info pool;
	uint64_t backlog;
	bool fill;

	if (kpool_pool_info(hasher->fd, hasher->pool, &pool))
		return;
	fill = !(pool.settings.flags & KPOOL_EAGER) &&
	       MAX(pool.settings.core_size, 1) <
	       MIN(pool.settings.max_size, sysconf(_SC_NPROCESSORS_ONLN));
	backlog = pool.settings.queue_capacity;
	if (!fill)
		backlog = MIN(howmany(backlog, 2), MAX_BACKLOG);
	hasher->workers = pool.settings.max_size;
	hasher->window = MIN(hasher->workers + backlog, KPOOL_MAX_REQUESTS);
}

static void hide_progress(struct hasher *hasher)
{
	if (hasher->progress_shown)
		fputs("\r\033[K", stderr);
	hasher->progress_shown = false;
}

static void show_progress(struct hasher *hasher, uint64_t elapsed)
{
	char of[48] = "";

	if (hasher->total)
		snprintf(of, sizeof(of), " of %zu (%zu%%)", hasher->total,
			 100 * hasher->files_done / hasher->total);
	fprintf(stderr, "\rfiles hashed: %zu%s in %s\033[K", hasher->files_done, of,
		format_elapsed(elapsed).str);
	hasher->progress_shown = true;
}

static void report_finished(struct hasher *hasher)
{
	struct hash_job *job;

	while ((job = hasher->oldest) && job->finished) {
		hide_progress(hasher);
		hasher->oldest = job->next;
		if (!--hasher->unreported)
			hasher->after_newest = &hasher->oldest;
		job->report(job);
	}
	flush_output();
}

static void refresh(struct hasher *hasher)
{
	uint64_t now = now_ns();

	if (now - hasher->refreshed >= REFRESH_NS) {
		hasher->refreshed = now;
		measure_pool(hasher);
	} else if (hasher->progress_shown) {
		return;
	}
	if (hasher->progress && hasher->unreported && now - hasher->began >= PROGRESS_DELAY_NS)
		show_progress(hasher, now - hasher->began);
}

static void make_ready(struct hasher *hasher, struct hash_job *job)
{
	job->next_ready = NULL;
	*hasher->after_ready = job;
	hasher->after_ready = &job->next_ready;
	hasher->nr_ready++;
}

static struct hash_job *take_ready(struct hasher *hasher)
{
	struct hash_job *job = hasher->ready;

	hasher->ready = job->next_ready;
	if (!--hasher->nr_ready)
		hasher->after_ready = &hasher->ready;
	return job;
}

static bool is_stdin(const struct hash_job *job)
{
	return !strcmp(job->name, "-");
}

static void finish(struct hasher *hasher, struct hash_job *job, int error)
{
	if (job->source)
		close(job->source);
	else if (!error && is_stdin(job) && !job->stream)
		lseek(STDIN_FILENO, 0, SEEK_END);
	job->error = error;
	job->finished = true;
	hasher->files_done++;
}

/* Never O_NONBLOCK: with it, a drive that has no medium opens, and looks empty. */
static int open_job(const struct hash_job *job)
{
	if (job->source || is_stdin(job))
		return job->source ?: STDIN_FILENO;
	return open(job->name, O_RDONLY | O_NOCTTY);
}

static void close_job(const struct hash_job *job, int fd)
{
	if (!job->source && !is_stdin(job))
		close(fd);
}

static bool is_stream(const struct hasher *hasher, const struct hash_job *job)
{
	return job->stream || (job->device && job->device == hasher->refused_device);
}

static void hash_here(struct hasher *hasher, struct hash_job *job)
{
	int fd, result;

	hide_progress(hasher);
	fd = open_job(job);
	result = fd < 0 ? -errno : hash_stream(fd, hasher->input.algorithm, job->digest);
	if (fd >= 0)
		close_job(job, fd);
	job->stream = true;
	job->digest_size = MAX(result, 0);
	finish(hasher, job, result < 0 ? -result : 0);
}

/* Standard input is hashed from where it stands, and finish() leaves it at its end. */
static const struct kpool_hash_input *input_for(struct hasher *hasher, const struct hash_job *job)
{
	off_t position;

	if (job->source || !is_stdin(job))
		return &hasher->input;
	position = lseek(STDIN_FILENO, 0, SEEK_CUR);
	hasher->stdin_input = hasher->input;
	hasher->stdin_input.offset = MAX(position, 0);
	return &hasher->stdin_input;
}

/* Returns how many of the first ready jobs now have a request. */
static unsigned int open_batch(struct hasher *hasher, struct kpool_request *requests)
{
	unsigned int room = MIN(BATCH, hasher->window - MIN(hasher->in_flight, hasher->window));
	struct hash_job *job = hasher->ready;
	unsigned int count = 0;

	while (job && count < room) {
		int fd;

		if (is_stream(hasher, job)) {
			if (!count)
				hash_here(hasher, take_ready(hasher));
			break;
		}
		fd = open_job(job);
		/* It may be for want of descriptors: try again at the head of a batch. */
		if (fd < 0 && count)
			break;
		if (fd >= 0) {
			kpool_prep_hash(&requests[count++], (uintptr_t)job, fd,
					input_for(hasher, job));
			job = job->next_ready;
		} else {
			finish(hasher, take_ready(hasher), errno);
			job = hasher->ready;
		}
	}
	return count;
}

/* The kernel did not take the first ready job. */
static void refused(struct hasher *hasher, int error)
{
	struct hash_job *job = hasher->ready;

	if (error == EINTR)
		return;
	if (error == ESHUTDOWN) {
		hasher->pool_gone = true;
		return;
	}
	if (error == ENOPKG)
		errx(EXIT_FAILURE, "the kernel has no digest %s; /proc/crypto lists those loaded",
		     quote(hasher->input.algorithm));
	if (error == ENOENT)
		errx(EXIT_FAILURE, "this kpool module was built without the operation 'hash'");
	/* EINVAL is for O_DIRECT, which standard input may have. */
	if (error != EOPNOTSUPP && error != EINVAL) {
		finish(hasher, take_ready(hasher), error);
		return;
	}
	job->stream = true;
	hasher->refused_device = job->device;
}

static void completed(struct hasher *hasher, const struct kpool_completion *completion)
{
	struct hash_job *job = (struct hash_job *)(uintptr_t)completion->cookie;

	/* It never ran: another submitter pushed it out of the queue, or the pool is ending. */
	if (completion->result == -ENOBUFS || completion->result == -ECANCELED) {
		make_ready(hasher, job);
		return;
	}
	if (completion->result >= 0) {
		job->digest_size = completion->output_len;
		memcpy(job->digest, kpool_output(completion), job->digest_size);
	}
	finish(hasher, job, completion->result < 0 ? -completion->result : 0);
}

/* Submits a batch if it can, and otherwise waits for room or results. */
static void step(struct hasher *hasher)
{
	uint8_t digests[MAX_COLLECT][KPOOL_HASH_MAX_DIGEST];
	struct kpool_completion completions[MAX_COLLECT];
	struct kpool_request requests[BATCH];
	struct kpool_batch batch = {
		.requests = requests,
		.flags = KPOOL_EXECUTE_WAIT,
		.completions = completions,
		.max_completions = MAX_COLLECT,
		.output = digests,
		.output_size = sizeof(digests),
		.timeout_ns = REFRESH_NS,
	};
	size_t done_before = hasher->files_done;
	bool idle;

	if (!hasher->pool_gone)
		batch.nr_requests = open_batch(hasher, requests);
	/* Wake seldom, but before the workers run dry. */
	idle = !batch.nr_requests && hasher->files_done == done_before;
	if (idle && hasher->in_flight > hasher->workers)
		batch.min_completions = MIN(howmany(hasher->in_flight - hasher->workers, 2),
					    MAX_COLLECT);
	else if (idle && hasher->in_flight)
		batch.min_completions = 1;

	kpool_exchange(hasher->fd, &batch);
	for (unsigned int i = 0; i < batch.nr_requests; i++)
		close_job((struct hash_job *)(uintptr_t)requests[i].cookie, requests[i].fd);
	for (unsigned int i = 0; i < batch.submitted; i++)
		take_ready(hasher);
	hasher->in_flight += batch.submitted - batch.collected;
	if (batch.submit_error)
		refused(hasher, -batch.submit_error);
	for (unsigned int i = 0; i < batch.collected; i++)
		completed(hasher, &completions[i]);

	report_finished(hasher);
	if (hasher->pool_gone && !hasher->in_flight) {
		hide_progress(hasher);
		fail(hasher->pool, "submit to", -ESHUTDOWN);
	}
	refresh(hasher);
}

struct hasher *hasher_new(const char *pool, const char *algorithm, bool progress, size_t total)
{
	struct hasher *hasher = must(malloc(sizeof(*hasher)));

	*hasher = (struct hasher){
		.fd = open_device(pool),
		.pool = pool,
		.input.length = KPOOL_HASH_TO_END,
		.workers = 1,
		.window = 1,
		.after_newest = &hasher->oldest,
		.after_ready = &hasher->ready,
		.progress = progress,
		.total = total,
		.began = now_ns(),
	};
	snprintf(hasher->input.algorithm, sizeof(hasher->input.algorithm), "%s", algorithm);
	refresh(hasher);
	return hasher;
}

void hasher_drain(struct hasher *hasher)
{
	while (hasher->unreported)
		step(hasher);
	hide_progress(hasher);
}

/* A FIFO or a device must be opened only once, so it cannot be offered to the kernel first. */
static void classify(struct hash_job *job)
{
	struct stat status;

	if (job->source || is_stdin(job) || stat(job->name, &status))
		return;
	job->stream = !S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode) && !S_ISDIR(status.st_mode);
	job->device = S_ISREG(status.st_mode) ? status.st_dev : 0;
}

void hasher_add(struct hasher *hasher, struct hash_job *job)
{
	if (job->name)
		classify(job);
	/* These may wait for someone to type, who should see all that came before. */
	if (job->name && (job->stream || is_stdin(job)))
		hasher_drain(hasher);

	job->next = NULL;
	job->finished = !job->name;
	*hasher->after_newest = job;
	hasher->after_newest = &job->next;
	hasher->unreported++;
	if (job->name)
		make_ready(hasher, job);

	while (hasher->nr_ready >= BATCH || hasher->unreported >= MAX_UNREPORTED)
		step(hasher);
}

void hasher_free(struct hasher *hasher)
{
	close(hasher->fd);
	free(hasher);
}

void hash_job_warn(const struct hash_job *job)
{
	const char *name = quote_if_needed(job->name);

	flush_output();
	if (job->error == ENOPKG)
		warnx("%s: the kernel may not read it, and kpoolctl itself has no such digest; %s",
		      name, "kpoolctl(8) lists those that it has");
	else
		warnx("%s: %s", name, strerror(job->error));
}
