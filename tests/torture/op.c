// SPDX-License-Identifier: GPL-2.0
/* An operation that comes and goes while the partner's clients use it. */

#include <linux/kpool_op.h>
#include <linux/slab.h>

#include "torture.h"

static atomic_t calls, prepared;
static bool registered;

/* Negates each byte. */
static int op_run(struct kpool_job *job)
{
	const u8 *input = job->input;
	u8 *output = job->output;
	struct rnd_state rng;
	bool *ran = job->data;
	u32 i;

	check(READ_ONCE(registered), "an operation ran after it was unregistered");
	check(!*ran, "a request ran twice");
	*ran = true;
	fork_rng(&rng, 0, &calls);
	if (one_in(&rng, 4))
		schedule_timeout_interruptible(1);

	job->output_len = min(job->input_len, job->output_max);
	for (i = 0; i < job->output_len; i++)
		output[i] = ~input[i];
	return kpool_checkpoint();
}

static int op_prepare(struct kpool_job *job)
{
	check(READ_ONCE(registered), "an operation was prepared after it was unregistered");
	job->data = kzalloc(sizeof(bool), GFP_KERNEL);
	if (!job->data)
		return -ENOMEM;
	atomic_inc(&prepared);
	return 0;
}

static void op_release(struct kpool_job *job)
{
	kfree(job->data);
	check(atomic_dec_return(&prepared) >= 0, "a request was released twice");
}

static const struct kpool_op op = {
	.name = "torture",
	.summary = "negate each byte",
	.max_input = 512,
	.max_output = 512,
	.prepare = op_prepare,
	.run = op_run,
	.release = op_release,
};

void registrar_step(struct actor *registrar)
{
	int err;

	WRITE_ONCE(registered, true);
	err = kpool_register_op(&op);
	check(!err, "kpool_register_op() failed with %d", err);
	nap(&registrar->rng, 1000000);
	if (!err)
		kpool_unregister_op(&op);
	WRITE_ONCE(registered, false);
	check(!atomic_read(&prepared), "requests outlived their operation");
	tally(unregisters);
}
