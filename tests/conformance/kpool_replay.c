// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's half of the conformance test. An open /dev/kpool-replay is one
 * scenario: write a step, then read its result and the settled state, in the
 * format of README.md.
 */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/kpool.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#define MAX_TASKS	64
#define MAX_STEP	128
#define KEEP_ALIVE_MS	3600000
/* Past this, the state is reported as it is, and differs. */
#define SETTLE_TIMEOUT	(20 * HZ)

enum phase { UNUSED, QUEUED, RUNNING, INTERRUPTED, ENDED };

struct job {
	struct kpool_task task;
	struct replay *replay;
	struct completion finish;
	enum phase phase;
	bool ran;
};

struct replay {
	struct mutex lock;		/* one step at a time */
	struct kpool *pool;
	struct task_struct *submitter;
	struct job jobs[MAX_TASKS];	/* by id */
	bool caller_ran;
	atomic_t nr_dropped;
	unsigned int dropped[MAX_TASKS];
	size_t length;
	char answer[1024];
};

static const char *const policies[] = { "abort", "caller_runs", "discard", "discard_oldest" };
static const char *const states[] = { "running", "shutdown", "stop", "tidying", "terminated" };

static __printf(2, 3) void say(struct replay *r, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	r->length += vscnprintf(r->answer + r->length, sizeof(r->answer) - r->length, fmt, args);
	va_end(args);
}

static int job_run(struct kpool_task *task)
{
	struct job *job = container_of(task, struct job, task);

	job->ran = true;
	if (current == READ_ONCE(job->replay->submitter)) {
		job->replay->caller_ran = true;
		return 0;
	}
	WRITE_ONCE(job->phase, RUNNING);
	if (wait_for_completion_killable(&job->finish)) {
		if (kpool_interrupted())
			WRITE_ONCE(job->phase, INTERRUPTED);
		wait_for_completion(&job->finish);
	}
	return 0;
}

static void job_end(struct job *job)
{
	struct replay *r = job->replay;

	if (!job->ran)
		r->dropped[(atomic_inc_return(&r->nr_dropped) - 1) % MAX_TASKS] = job - r->jobs;
	WRITE_ONCE(job->phase, ENDED);
}

static void job_done(struct kpool_task *task, int result)
{
	job_end(container_of(task, struct job, task));
}

static unsigned int count(struct replay *r, unsigned int phases)
{
	unsigned int id, found = 0;

	for (id = 0; id < MAX_TASKS; id++)
		found += !!(BIT(READ_ONCE(r->jobs[id].phase)) & phases);
	return found;
}

/* The tasks have caught up with the pool's counters. */
static bool settled(struct replay *r, void *unused)
{
	struct kpool_stats stats;

	kpool_get_stats(r->pool, &stats);
	if (stats.active != count(r, BIT(RUNNING) | BIT(INTERRUPTED)) ||
	    stats.queued != count(r, BIT(QUEUED)))
		return false;
	if (stats.state == KPOOL_STOP && count(r, BIT(RUNNING)))
		return false;
	return stats.state == KPOOL_RUNNING || stats.state == KPOOL_TERMINATED || stats.active;
}

static bool ended(struct replay *r, void *job)
{
	return READ_ONCE(((struct job *)job)->phase) == ENDED;
}

static bool expired(struct replay *r, void *unused)
{
	struct kpool_config config;
	struct kpool_stats stats;

	kpool_get_config(r->pool, &config);
	kpool_get_stats(r->pool, &stats);
	return !stats.idle ||
	       (stats.pool_size <= config.core_size && !(config.flags & KPOOL_CORE_TIMEOUT));
}

static void await(struct replay *r, bool (*condition)(struct replay *, void *), void *argument)
{
	unsigned long deadline = jiffies + SETTLE_TIMEOUT;

	while (!condition(r, argument)) {
		if (time_after(jiffies, deadline)) {
			say(r, "(%ps timed out) ", condition);
			return;
		}
		usleep_range(100, 200);
	}
}

static void say_ids(struct replay *r, const char *name, unsigned int phases)
{
	unsigned int id, said = 0;

	say(r, " %s=", name);
	for (id = 0; id < MAX_TASKS; id++) {
		if (BIT(READ_ONCE(r->jobs[id].phase)) & phases)
			say(r, "%s%u", said++ ? "," : "", id);
	}
	if (!said)
		say(r, "-");
}

static void say_state(struct replay *r)
{
	struct kpool_stats stats;
	int i, dropped;

	await(r, settled, NULL);
	kpool_get_stats(r->pool, &stats);
	say(r, " | state=%s size=%u largest=%u completed=%llu", states[stats.state],
	    stats.pool_size, stats.largest_pool_size, stats.completed);
	say_ids(r, "running", BIT(RUNNING) | BIT(INTERRUPTED));
	say_ids(r, "queued", BIT(QUEUED));
	say_ids(r, "interrupted", BIT(INTERRUPTED));

	dropped = min(atomic_xchg(&r->nr_dropped, 0), MAX_TASKS);
	say(r, " dropped=%s", dropped ? "" : "-");
	for (i = 0; i < dropped; i++)
		say(r, "%s%u", i ? "," : "", r->dropped[i]);
}

static int create(struct replay *r, const char *step)
{
	struct kpool_config config = { .keep_alive_ms = KEEP_ALIVE_MS };
	unsigned int seed, core_timeout;
	struct kpool *pool;
	char name[16];
	int policy;

	if (sscanf(step, "pool seed=%u core=%u max=%u queue=%u policy=%15s core_timeout=%u", &seed,
		   &config.core_size, &config.max_size, &config.queue_capacity, name,
		   &core_timeout) != 6)
		return -EINVAL;
	policy = match_string(policies, ARRAY_SIZE(policies), name);
	if (policy < 0)
		return policy;
	config.policy = policy;
	config.flags = core_timeout ? KPOOL_CORE_TIMEOUT : 0;

	pool = kpool_create(&config, "replay-%u", seed);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	r->pool = pool;
	say(r, "ok");
	return 0;
}

static int execute(struct replay *r, struct job *job)
{
	int err;

	if (READ_ONCE(job->phase) != UNUSED)
		return -EEXIST;
	job->phase = QUEUED;
	r->caller_ran = false;
	err = kpool_execute(r->pool, &job->task);
	if (err)
		job->phase = ENDED;
	if (err && err != -EAGAIN && err != -ESHUTDOWN)
		return err;
	if (err)
		say(r, "%s", err == -EAGAIN ? "rejected" : "shutdown");
	else
		say(r, "%s", r->caller_ran ? "caller_ran" : "accepted");
	return 0;
}

static int expire(struct replay *r)
{
	struct kpool_config config = { .keep_alive_ms = 1 };
	int err = kpool_set_config(r->pool, &config, KPOOL_SET_KEEP_ALIVE);

	if (err)
		return err;
	/* Time for a worker that should stay to leave by mistake. */
	msleep(20);
	await(r, expired, NULL);
	say(r, "ok");
	config.keep_alive_ms = KEEP_ALIVE_MS;
	return kpool_set_config(r->pool, &config, KPOOL_SET_KEEP_ALIVE);
}

/* The job that @step names, if it has the form @format. */
static struct job *job_of(struct replay *r, const char *step, const char *format)
{
	unsigned int id;

	return sscanf(step, format, &id) == 1 && id < MAX_TASKS ? &r->jobs[id] : NULL;
}

static int take_step(struct replay *r, const char *step)
{
	struct job *executed = job_of(r, step, "execute %u");
	struct job *finished = job_of(r, step, "finish %u");
	struct job *cancelled = job_of(r, step, "cancel %u");
	struct kpool_config config = {};

	if (executed)
		return execute(r, executed);
	if (!strcmp(step, "expire"))
		return expire(r);
	if (sscanf(step, "resize %u %u", &config.core_size, &config.max_size) == 2) {
		say(r, "ok");
		return kpool_set_config(r->pool, &config, KPOOL_SET_CORE_SIZE | KPOOL_SET_MAX_SIZE);
	}

	if (finished) {
		complete(&finished->finish);
		await(r, ended, finished);
		say(r, "ok");
	} else if (cancelled) {
		bool removed = kpool_cancel(r->pool, &cancelled->task);

		if (removed)
			job_end(cancelled);
		say(r, "%s", removed ? "true" : "false");
	} else if (!strcmp(step, "prestart")) {
		say(r, "%u", kpool_prestart(r->pool, 1));
	} else if (!strcmp(step, "prestart_all")) {
		say(r, "%u", kpool_prestart(r->pool, UINT_MAX));
	} else if (!strcmp(step, "shutdown")) {
		kpool_shutdown(r->pool);
		say(r, "ok");
	} else if (!strcmp(step, "shutdown_now")) {
		say(r, "%u", kpool_shutdown_now(r->pool));
	} else {
		return -EINVAL;
	}
	return 0;
}

static ssize_t replay_write(struct file *file, const char __user *text, size_t size, loff_t *pos)
{
	struct replay *r = file->private_data;
	char step[MAX_STEP] = "";
	int err;

	if (size >= MAX_STEP)
		return -E2BIG;
	if (copy_from_user(step, text, size))
		return -EFAULT;

	mutex_lock(&r->lock);
	r->length = 0;
	WRITE_ONCE(r->submitter, current);
	if (r->pool) {
		err = take_step(r, step);
		say_state(r);
	} else {
		err = create(r, step);
	}
	mutex_unlock(&r->lock);
	return err ? err : size;
}

static ssize_t replay_read(struct file *file, char __user *text, size_t size, loff_t *pos)
{
	struct replay *r = file->private_data;
	loff_t start = 0;

	guard(mutex)(&r->lock);
	return simple_read_from_buffer(text, size, &start, r->answer, r->length);
}

static int replay_open(struct inode *inode, struct file *file)
{
	struct replay *r = kzalloc(sizeof(*r), GFP_KERNEL);
	struct job *job;

	if (!r)
		return -ENOMEM;
	mutex_init(&r->lock);
	for (job = r->jobs; job < r->jobs + MAX_TASKS; job++) {
		kpool_task_init(&job->task, job_run, job_done);
		init_completion(&job->finish);
		job->replay = r;
	}
	file->private_data = r;
	return stream_open(inode, file);
}

static int replay_release(struct inode *inode, struct file *file)
{
	struct replay *r = file->private_data;
	unsigned int id;

	for (id = 0; id < MAX_TASKS; id++)
		complete(&r->jobs[id].finish);
	if (r->pool)
		kpool_destroy(r->pool);
	kfree(r);
	return 0;
}

static const struct file_operations replay_fops = {
	.owner = THIS_MODULE,
	.open = replay_open,
	.release = replay_release,
	.read = replay_read,
	.write = replay_write,
};

static struct miscdevice replay_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "kpool-replay",
	.fops = &replay_fops,
};
module_misc_device(replay_device);

MODULE_DESCRIPTION("kpool conformance test: replays steps recorded from the JDK");
MODULE_LICENSE("GPL");
