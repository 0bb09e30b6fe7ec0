/* SPDX-License-Identifier: GPL-2.0 */
/* A submitter that repeats one pass over its jobs until the time is up. */
#ifndef KPOOL_BENCH_STREAM_H
#define KPOOL_BENCH_STREAM_H

#include <linux/jiffies.h>

#include "bench.h"

struct bench_stream {
	struct bench_run *run;
	struct bench_job *jobs;		/* run->tasks of them */
	void *data;			/* for the pass */
	unsigned int passes;
	unsigned int next;
	int err;
};

static inline void bench_submit_some(struct bench_stream *stream, unsigned int count, bool atomic)
{
	struct bench_executor *executor = stream->run->executor;
	unsigned int i, end = min(stream->next + count, stream->run->tasks);
	int err = 0;

	for (i = stream->next; i < end && !err; i++)
		err = bench_submit(executor, &stream->jobs[i], atomic);
	stream->next = i;
	stream->err = err;
}

static inline void bench_burst_pass(struct bench_stream *stream)
{
	bench_submit_some(stream, stream->run->tasks, false);
	bench_flush(stream->run->executor);
}

static inline void bench_round_trip_pass(struct bench_stream *stream)
{
	struct bench_executor *executor = stream->run->executor;
	struct bench_job *job = stream->jobs;

	stream->err = bench_submit(executor, job, false);
	if (!stream->err)
		bench_wait(executor, job);
	if (READ_ONCE(job->runs) != stream->passes + 1)
		stream->err = stream->err ?: -EIO;
}

static __always_inline void bench_repeat(struct bench_stream *stream,
					 void (*pass)(struct bench_stream *))
{
	unsigned long end = jiffies + msecs_to_jiffies(stream->run->ms);

	do {
		stream->next = 0;
		pass(stream);
		stream->passes++;
	} while (!stream->err && time_before(jiffies, end));
}

static inline int bench_check_stream(struct bench_stream *stream)
{
	return stream->err ?: bench_check_jobs(stream->jobs, stream->run->tasks, stream->passes);
}

/* Reports the time for each of a pass's run->tasks tasks. */
static __always_inline int bench_time(struct bench_stream *stream,
				      void (*pass)(struct bench_stream *))
{
	u64 start = ktime_get_ns();

	bench_repeat(stream, pass);
	bench_report(stream->run, "ns", ktime_get_ns() - start,
		     (u64)stream->passes * stream->run->tasks);
	return stream->err;
}

#endif /* KPOOL_BENCH_STREAM_H */
