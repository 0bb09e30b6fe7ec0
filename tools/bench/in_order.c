// SPDX-License-Identifier: GPL-2.0
/* Tasks that run in parallel and are finished in order: an in-order group, or padata. */
#include <linux/padata.h>
#include <linux/slab.h>

#include "stream.h"

struct bench_sequence;

struct bench_piece {
	union {
		struct kpool_task task;
		struct padata_priv padata;
	};
	struct bench_sequence *sequence;
	u64 ns;
} ____cacheline_aligned;

struct bench_sequence {
	struct bench_piece *pieces;
	unsigned int count;
	struct kpool_group group;
	struct padata_shell *shell;
	int serial_cpu;

	/* Written in order, and so under no lock. */
	unsigned int next ____cacheline_aligned;
	bool disorder;
	struct completion finished;
};

static void bench_finish_piece(struct bench_piece *piece)
{
	struct bench_sequence *sequence = piece->sequence;

	sequence->disorder |= piece != &sequence->pieces[sequence->next];
	if (++sequence->next == sequence->count) {
		sequence->next = 0;
		complete(&sequence->finished);
	}
}

static int bench_time_sequence(struct bench_run *run, struct bench_sequence *sequence,
			       void (*init)(struct bench_piece *), void (*pass)(struct bench_stream *))
{
	struct bench_stream stream = { .run = run, .data = sequence };
	unsigned int i;

	sequence->pieces = kvcalloc(run->tasks, sizeof(*sequence->pieces), GFP_KERNEL);
	if (!sequence->pieces)
		return -ENOMEM;
	sequence->count = run->tasks;
	init_completion(&sequence->finished);
	for (i = 0; i < run->tasks; i++) {
		sequence->pieces[i].sequence = sequence;
		sequence->pieces[i].ns = run->task_ns;
		init(&sequence->pieces[i]);
	}
	return bench_time(&stream, pass) ?: sequence->disorder ? -EILSEQ : 0;
}

/* Wait for the first @taken pieces, which is all of them unless a submit failed. */
static void bench_await_pieces(struct bench_sequence *sequence, unsigned int taken)
{
	if (taken == sequence->count)
		wait_for_completion(&sequence->finished);
	else
		while (READ_ONCE(sequence->next) != taken)
			schedule_timeout_uninterruptible(1);
}

static int bench_piece_run(struct kpool_task *task)
{
	bench_spin_ns(container_of(task, struct bench_piece, task)->ns);
	return 0;
}

static void bench_piece_done(struct kpool_task *task, int result)
{
	bench_finish_piece(container_of(task, struct bench_piece, task));
}

static void bench_group_init(struct bench_piece *piece)
{
	kpool_task_init(&piece->task, bench_piece_run, bench_piece_done);
}

static void bench_group_pass(struct bench_stream *stream)
{
	struct bench_sequence *sequence = stream->data;
	unsigned int i;

	for (i = 0; i < sequence->count && !stream->err; i++)
		stream->err = kpool_group_execute(&sequence->group, &sequence->pieces[i].task);
	bench_await_pieces(sequence, i - !!stream->err);
}

int bench_in_order(struct bench_run *run)
{
	struct bench_sequence sequence = {};
	int err;

	if (!run->executor->pool)
		return -EINVAL;
	kpool_group_init(&sequence.group, run->executor->pool, KPOOL_GROUP_IN_ORDER);
	err = bench_time_sequence(run, &sequence, bench_group_init, bench_group_pass);
	kpool_group_wait(&sequence.group, MAX_SCHEDULE_TIMEOUT, NULL);
	kvfree(sequence.pieces);
	return err;
}

#ifdef CONFIG_PADATA
static void bench_padata_parallel(struct padata_priv *padata)
{
	bench_spin_ns(container_of(padata, struct bench_piece, padata)->ns);
	padata_do_serial(padata);
}

static void bench_padata_serial(struct padata_priv *padata)
{
	bench_finish_piece(container_of(padata, struct bench_piece, padata));
}

static void bench_padata_init(struct bench_piece *piece)
{
	piece->padata.parallel = bench_padata_parallel;
	piece->padata.serial = bench_padata_serial;
}

static void bench_padata_pass(struct bench_stream *stream)
{
	struct bench_sequence *sequence = stream->data;
	unsigned int i;

	for (i = 0; i < sequence->count && !stream->err; i++)
		stream->err = padata_do_parallel(sequence->shell, &sequence->pieces[i].padata,
						 &sequence->serial_cpu);
	bench_await_pieces(sequence, i - !!stream->err);
}

/* Its pieces are finished on one CPU, which is @distance after the submitter's. */
static int bench_padata(struct bench_run *run, unsigned int distance)
{
	struct padata_instance *instance = padata_alloc("kpool_bench");
	struct bench_sequence sequence = {
		.serial_cpu = (raw_smp_processor_id() + distance) % num_online_cpus(),
	};
	int err = -ENOMEM;

	if (!instance)
		return err;
	sequence.shell = padata_alloc_shell(instance);
	if (sequence.shell) {
		err = bench_time_sequence(run, &sequence, bench_padata_init, bench_padata_pass);
		/* padata may have queued its serial work once more than it holds a reference for. */
		flush_workqueue(instance->parallel_wq);
		flush_workqueue(instance->serial_wq);
		padata_free_shell(sequence.shell);
	}
	padata_free(instance);
	kvfree(sequence.pieces);
	return err;
}
#else
static int bench_padata(struct bench_run *run, unsigned int distance)
{
	return -EOPNOTSUPP;
}
#endif

int bench_padata_near(struct bench_run *run)
{
	return bench_padata(run, 0);
}

int bench_padata_far(struct bench_run *run)
{
	return bench_padata(run, 1);
}
