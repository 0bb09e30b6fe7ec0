// SPDX-License-Identifier: GPL-2.0
/* Operations and drivers' pools for the tests of /dev/kpool. */

#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/kpool_op.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/wait.h>

static bool unstuck;
module_param(unstuck, bool, 0600);
MODULE_PARM_DESC(unstuck, "Lets the operation 'stuck' return");

static atomic_t live_jobs;
module_param_named(live_jobs, live_jobs.counter, int, 0400);
MODULE_PARM_DESC(live_jobs, "Jobs that were prepared and not yet released");

static DECLARE_WAIT_QUEUE_HEAD(never_woken);

static int count_prepare(struct kpool_job *job)
{
	job->data = job;
	atomic_inc(&live_jobs);
	/* Only a negative result refuses. */
	return job->input_len;
}

static void count_release(struct kpool_job *job)
{
	WARN_ON(job->data != job);
	atomic_dec(&live_jobs);
}

/* The result is the input's length. */
static int echo_run(struct kpool_job *job)
{
	WARN_ON(!IS_ALIGNED((unsigned long)job->input | (unsigned long)job->output, 8));
	job->output_len = min(job->input_len, job->output_max);
	memcpy(job->output, job->input, job->output_len);
	return job->input_len;
}

/* Claims all of its output, and writes only its input there. */
static int careless_run(struct kpool_job *job)
{
	echo_run(job);
	job->output_len = job->output_max;
	return 0;
}

/* The same, though it has promised not to be. */
static int liar_run(struct kpool_job *job)
{
	return careless_run(job);
}

static int whoami_run(struct kpool_job *job)
{
	return 2 * __kuid_val(current_fsuid()) + capable(CAP_SYS_ADMIN);
}

/* Knows nothing of kpool_checkpoint(), and returns a restart code. */
static int wait_run(struct kpool_job *job)
{
	job->output_len = job->output_max;
	return wait_event_interruptible(never_woken, false);
}

static int hog_run(struct kpool_job *job)
{
	void *memory = kvzalloc(SZ_8M, GFP_KERNEL_ACCOUNT);
	int err = memory ? wait_run(job) : -ENOMEM;

	kvfree(memory);
	return err;
}

static int stuck_run(struct kpool_job *job)
{
	while (!READ_ONCE(unstuck))
		msleep(20);
	return 0;
}

/* As a freezer leaves a process when it gives up. */
static int prodded_run(struct kpool_job *job)
{
	set_thread_flag(TIF_SIGPENDING);
	return kpool_checkpoint();
}

#define TEST_OP(op, ...) {							\
	.name = #op, .summary = "for tests", .run = op##_run,			\
	.prepare = count_prepare, .release = count_release, __VA_ARGS__		\
}

static const struct kpool_op ops[] = {
	TEST_OP(echo, .max_input = KPOOL_MAX_INPUT, .max_output = KPOOL_MAX_OUTPUT,
		.flags = KPOOL_OP_WRITES_OUTPUT),
	TEST_OP(careless, .max_input = 8, .max_output = SZ_4K),
	TEST_OP(liar, .max_input = 8, .max_output = SZ_4K, .flags = KPOOL_OP_WRITES_OUTPUT),
	TEST_OP(whoami),
	TEST_OP(wait, .max_output = 8),
	TEST_OP(hog),
	TEST_OP(stuck),
	TEST_OP(prodded),
};

static const struct kpool_op invalid_ops[] = {
	{ .summary = "", .run = echo_run },
	{ .name = "", .summary = "", .run = echo_run },
	{ .name = "Upper", .summary = "", .run = echo_run },
	{ .name = "a-name-of-thirty-two-characters_", .summary = "", .run = echo_run },
	{ .name = "a", .run = echo_run },
	{ .name = "a", .summary = "" },
	{ .name = "a", .summary = "", .run = echo_run, .flags = 2 },
	{ .name = "a", .summary = "", .run = echo_run, .min_input = 1 },
	{ .name = "a", .summary = "", .run = echo_run, .max_input = KPOOL_MAX_INPUT + 1 },
	{ .name = "a", .summary = "", .run = echo_run, .max_output = KPOOL_MAX_OUTPUT + 1 },
};

static bool try_invalid;
module_param(try_invalid, bool, 0);
MODULE_PARM_DESC(try_invalid, "Warn unless each invalid operation is refused");

static struct kpool *closed_pool, *open_pool, *endless_pool;

static void undo(unsigned int registered)
{
	while (registered--)
		kpool_unregister_op(&ops[registered]);
	WARN_ON(atomic_read(&live_jobs));
	kpool_destroy(endless_pool);
	kpool_destroy(open_pool);
	kpool_destroy(closed_pool);
}

static int __init test_ops_init(void)
{
	struct kpool_config config = KPOOL_FIXED(1, 4);
	unsigned int i;
	int err;

	for (i = 0; try_invalid && i < ARRAY_SIZE(invalid_ops); i++)
		WARN_ON(kpool_register_op(&invalid_ops[i]) != -EINVAL);

	closed_pool = kpool_create(&config, "selftest-closed");
	config.flags = KPOOL_USER_SUBMIT | KPOOL_TUNABLE | KPOOL_USER_SHUTDOWN;
	open_pool = kpool_create(&config, "selftest-open");
	config.flags = KPOOL_TUNABLE | KPOOL_MEM_RECLAIM;
	config.queue_capacity = KPOOL_UNBOUNDED;
	endless_pool = kpool_create(&config, "selftest-endless");
	err = PTR_ERR_OR_ZERO(closed_pool) ?: PTR_ERR_OR_ZERO(open_pool) ?:
	      PTR_ERR_OR_ZERO(endless_pool);

	for (i = 0; i < ARRAY_SIZE(ops); i++) {
		err = err ?: kpool_register_op(&ops[i]);
		if (err) {
			undo(i);
			return err;
		}
	}
	WARN_ON(try_invalid && kpool_register_op(&ops[0]) != -EEXIST);
	return 0;
}
module_init(test_ops_init);

static void __exit test_ops_exit(void)
{
	undo(ARRAY_SIZE(ops));
}
module_exit(test_ops_exit);

MODULE_DESCRIPTION("Operations and pools for kpool's selftests");
MODULE_LICENSE("GPL");
