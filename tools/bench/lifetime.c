// SPDX-License-Identifier: GPL-2.0
/* The cost of making and ending executors and their threads. */
#include "stream.h"

struct bench_meeting {
	atomic_t absent;
	struct completion full;
};

static void bench_meet_body(struct bench_job *job)
{
	struct bench_meeting *meeting = job->data;

	if (atomic_dec_and_test(&meeting->absent))
		complete_all(&meeting->full);
	else
		wait_for_completion(&meeting->full);
}

static void bench_lifetime_pass(struct bench_stream *stream)
{
	struct bench_executor brief;
	struct bench_meeting meeting;
	unsigned int i;

	atomic_set(&meeting.absent, stream->run->tasks);
	init_completion(&meeting.full);
	stream->err = bench_start_brief(&brief, stream->run->executor);
	for (i = 0; i < stream->run->tasks && !stream->err; i++) {
		bench_job_init(&brief, &stream->jobs[i], i, bench_meet_body);
		stream->jobs[i].data = &meeting;
		stream->err = bench_submit(&brief, &stream->jobs[i], false);
	}
	if (stream->err)
		complete_all(&meeting.full);
	wait_for_completion(&meeting.full);
	bench_stop(&brief);
	stream->err = stream->err ?: bench_check_jobs(stream->jobs, stream->run->tasks, 1);
}

/* Create an executor, have run->tasks tasks running on it at once, and destroy it. */
int bench_lifetime(struct bench_run *run)
{
	struct bench_executor *executor = run->executor;
	struct bench_stream stream = { .run = run };
	u64 start;
	int err;

	if ((!executor->pool && !executor->wq) || run->tasks > executor->workers)
		return -EINVAL;
	err = bench_make_jobs(run, run->tasks, NULL);
	if (err)
		return err;
	stream.jobs = run->jobs;
	start = ktime_get_ns();
	bench_repeat(&stream, bench_lifetime_pass);
	bench_report(run, "ns", ktime_get_ns() - start, stream.passes);
	return stream.err;
}

/* The threads that run->tasks round trips start in a pool that keeps none. */
int bench_no_keep_alive(struct bench_run *run)
{
	struct bench_executor brief = *run->executor;
	struct kpool_config config = { .max_size = brief.workers, .flags = brief.flags,
				       .queue_capacity = KPOOL_UNBOUNDED };
	struct bench_run trips = { .executor = &brief };
	struct bench_stream stream = { .run = &trips };
	DECLARE_COMPLETION_ONSTACK(done);
	struct kpool_stats stats;
	int err = brief.pool ? bench_make_jobs(run, 1, NULL) : -EINVAL;

	if (err)
		return err;
	brief.pool = kpool_create(&config, "bench-brief");
	if (IS_ERR(brief.pool))
		return PTR_ERR(brief.pool);

	stream.jobs = run->jobs;
	run->jobs->done = &done;
	for (; stream.passes < run->tasks && !stream.err; stream.passes++)
		bench_round_trip_pass(&stream);
	kpool_get_stats(brief.pool, &stats);
	bench_report(run, "threads", stats.threads_created, 1);
	bench_stop(&brief);
	return stream.err;
}
