// SPDX-License-Identifier: GPL-2.0
/* The device, and the rules that all its ioctls share. */

#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "client.h"
#include "dev.h"
#include "sized.h"

static int kpool_check_execute(const struct kpool_execute *args)
{
	int err = 0;

	if (args->flags == (KPOOL_EXECUTE_TRY | KPOOL_EXECUTE_WAIT) ||
	    args->nr_requests > KPOOL_MAX_BATCH || args->max_completions > KPOOL_MAX_BATCH ||
	    args->min_completions > args->max_completions)
		return -EINVAL;
	if (args->nr_requests)
		err = kpool_check_size(args->request_size,
				       offsetofend(struct kpool_request, time_limit_ms));
	if (args->max_completions && !err)
		err = kpool_check_size(args->completion_size,
				       offsetofend(struct kpool_completion, result));
	return err;
}

static int kpool_ioctl_execute(struct file *file, void *arg)
{
	struct kpool_client *client = file->private_data;
	bool nonblock = file->f_flags & O_NONBLOCK;
	struct kpool_execute *args = arg;
	int err;

	args->submitted = 0;
	args->submit_error = 0;
	args->collected = 0;
	args->collect_error = 0;
	err = kpool_check_execute(args);
	if (err)
		return err;
	if (!kpool_client_pool(client))
		return -ENOTCONN;

	if (args->nr_requests)
		args->submit_error = kpool_submit_batch(client, args, nonblock);
	if (args->max_completions)
		args->collect_error = kpool_collect_batch(client, args, nonblock);
	if (args->submitted || args->collected)
		return 0;

	/* Nothing has happened, so the call can start again, unless a time limit would too. */
	if (signal_pending(current) &&
	    (args->submit_error == -EINTR || (args->collect_error == -EINTR && !args->timeout_ns)))
		return -ERESTARTSYS;
	return args->submit_error ?: args->collect_error;
}

union kpool_args {
	struct {
		u32 size;
		u32 flags;
	} head;			/* how each of the others starts */
	struct kpool_attach attach;
	struct kpool_execute execute;
	struct kpool_cancel cancel;
	struct kpool_op_info op_info;
	struct kpool_info info;
	struct kpool_setup setup;
	struct kpool_prestart prestart;
	struct kpool_shutdown shutdown;
	struct kpool_workers workers;
	struct kpool_interrupt interrupt;
	struct kpool_cancel_pool cancel_pool;
};

struct kpool_command {
	int (*handler)(struct file *file, void *arg);
	u32 size;
	u32 first_size;	/* when the ioctl was introduced */
	u32 flags;	/* those that it knows */
	bool admin;	/* needs CAP_SYS_ADMIN */
	bool answers;	/* the structure is written back, after a failure too */
};

#define KPOOL_COMMAND(name, function, member, first, ...)		\
	[_IOC_NR(KPOOL_IOC_##name)] = {					\
		.handler = function,					\
		.size = sizeof_field(union kpool_args, member),		\
		.first_size = first,					\
		__VA_ARGS__						\
	}

static const struct kpool_command kpool_commands[] = {
	KPOOL_COMMAND(ATTACH, kpool_ioctl_attach, attach, 72),
	KPOOL_COMMAND(EXECUTE, kpool_ioctl_execute, execute, 80, .answers = true,
		      .flags = KPOOL_EXECUTE_TRY | KPOOL_EXECUTE_WAIT),
	KPOOL_COMMAND(CANCEL, kpool_ioctl_cancel, cancel, 24, .answers = true,
		      .flags = KPOOL_CANCEL_ALL),
	KPOOL_COMMAND(GET_OP, kpool_ioctl_get_op, op_info, 144, .answers = true,
		      .flags = KPOOL_GET_NEXT),
	KPOOL_COMMAND(GET_POOL, kpool_ioctl_get_pool, info, 224, .answers = true,
		      .flags = KPOOL_GET_NEXT),
	/* These two have fields for flags, and check them so as to say what is wrong. */
	KPOOL_COMMAND(CREATE, kpool_ioctl_create, setup, 232, .admin = true, .answers = true,
		      .flags = U32_MAX),
	KPOOL_COMMAND(SET, kpool_ioctl_set, setup, 232, .admin = true, .answers = true,
		      .flags = U32_MAX),
	KPOOL_COMMAND(PRESTART, kpool_ioctl_prestart, prestart, 80, .admin = true, .answers = true),
	KPOOL_COMMAND(SHUTDOWN, kpool_ioctl_shutdown, shutdown, 80, .admin = true, .answers = true,
		      .flags = KPOOL_SHUTDOWN_NOW | KPOOL_SHUTDOWN_WAIT),
	KPOOL_COMMAND(DESTROY, kpool_ioctl_destroy, shutdown, 80, .admin = true, .answers = true,
		      .flags = KPOOL_SHUTDOWN_NOW | KPOOL_SHUTDOWN_WAIT),
	KPOOL_COMMAND(GET_WORKERS, kpool_ioctl_get_workers, workers, 96, .admin = true,
		      .answers = true),
	KPOOL_COMMAND(INTERRUPT, kpool_ioctl_interrupt, interrupt, 80, .admin = true),
	KPOOL_COMMAND(CANCEL_POOL, kpool_ioctl_cancel_pool, cancel_pool, 80, .admin = true,
		      .answers = true),
};

static long kpool_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned int nr = cmd - _IO(KPOOL_IOC_TYPE, 0);
	void __user *user = (void __user *)arg;
	const struct kpool_command *command;
	union kpool_args args;
	u32 size;
	int err;

	if (nr >= ARRAY_SIZE(kpool_commands))
		return -ENOTTY;
	command = &kpool_commands[array_index_nospec(nr, ARRAY_SIZE(kpool_commands))];
	if (command->admin && !capable(CAP_SYS_ADMIN))
		return -EPERM;

	if (get_user(size, (u32 __user *)user))
		return -EFAULT;
	err = kpool_check_size(size, command->first_size) ?:
	      copy_struct_from_user(&args, command->size, user, size);
	if (err)
		return err;
	if (args.head.flags & ~command->flags)
		return -EINVAL;

	size = min(size, command->size);
	/* Try the way back first, so as to do nothing that could not be reported. */
	if (command->answers && copy_to_user(user, &args, size))
		return -EFAULT;
	err = command->handler(file, &args);
	if (command->answers && copy_to_user(user, &args, size))
		return -EFAULT;
	return err;
}

static const struct file_operations kpool_fops = {
	.owner = THIS_MODULE,
	.open = kpool_file_open,
	.release = kpool_file_release,
	.poll = kpool_file_poll,
	.unlocked_ioctl = kpool_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice kpool_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "kpool",
	.fops = &kpool_fops,
	.mode = 0600,
};

int kpool_dev_init(void)
{
	return misc_register(&kpool_device);
}

/*
 * No file is open, or the module would be in use. Clients that detached requests
 * keep alive go with those, when their operations are unregistered.
 */
void kpool_dev_exit(void)
{
	misc_deregister(&kpool_device);
}
