// SPDX-License-Identifier: GPL-2.0
/* Getting threads into a cgroup. */

#include <linux/cgroup.h>
#include <linux/completion.h>
#include <linux/fs.h>
#include <linux/kthread.h>
#include <linux/magic.h>
#include <linux/namei.h>
#include <linux/slab.h>

#include "anchor.h"

struct kpool_anchor_start {
	struct file *procs;	/* the cgroup.procs that it is to join, or NULL */
	int err;
	struct completion done;
};

static int kpool_anchor_main(void *data)
{
	struct kpool_anchor_start *start = data;
	loff_t pos = 0;

	if (start->procs)
		start->err = min_t(int, kernel_write(start->procs, "0", 1, &pos), 0);
#ifdef CONFIG_CGROUPS
	/* Whoever could move it would take all later workers along. */
	current->no_cgroup_migration = 1;
#endif
	complete(&start->done);

	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

/* The cgroup can be removed once this and the threads that it pulled have gone. */
void kpool_anchor_lift(struct kpool_anchor *anchor)
{
	if (anchor && anchor->thread) {
		kthread_stop(anchor->thread);
		anchor->thread = NULL;
	}
}

void kpool_anchor_free(struct kpool_anchor *anchor)
{
	kpool_anchor_lift(anchor);
	kfree(anchor);
}

/* It joins the cgroup of @procs, if there is one. */
static struct kpool_anchor *kpool_anchor_new(const char *path, struct file *procs)
{
	struct kpool_anchor *anchor = kzalloc(struct_size(anchor, path, strlen(path) + 1), GFP_KERNEL);
	struct kpool_anchor_start start = { .procs = procs };
	struct task_struct *thread;

	if (!anchor)
		return ERR_PTR(-ENOMEM);
	strscpy(anchor->path, path, strlen(path) + 1);
	init_completion(&start.done);
	thread = kthread_run(kpool_anchor_main, &start, "kpool-anchor");
	if (IS_ERR(thread)) {
		kfree(anchor);
		return ERR_CAST(thread);
	}
	anchor->thread = thread;

	/* Before any move: a thread that starts may reset the mask that a cpuset has given it. */
	wait_for_completion(&start.done);
	if (!start.err)
		return anchor;
	kpool_anchor_free(anchor);
	return ERR_PTR(start.err);
}

/*
 * Where @thread is now. It must not exit meanwhile. *@anchor is the caller's to free even after
 * an error, since it may have joined a cgroup that is slow to let it exit.
 */
int kpool_anchor_beside(struct task_struct *thread, struct kpool_anchor **anchor)
{
	struct kpool_anchor *new;

	*anchor = NULL;
	if (kpool_cgroups_of(thread) == kpool_cgroups_of(&init_task))
		return 0;
	new = kpool_anchor_new("", NULL);
	if (IS_ERR(new))
		return PTR_ERR(new);
	*anchor = new;
	return cgroup_attach_task_all(thread, new->thread);
}

/* Nothing is opened on another filesystem: the caller may be in a write to sysfs. */
static struct file *kpool_open_under(const char *mount, const char *name)
{
	struct file *file = ERR_PTR(-ENOENT);
	struct path root;

	if (kern_path(mount, LOOKUP_FOLLOW, &root))
		return file;
	if (root.dentry->d_sb->s_magic == CGROUP2_SUPER_MAGIC)
		file = file_open_root(&root, name, O_WRONLY | O_NONBLOCK, 0);
	path_put(&root);
	if (IS_ERR(file) || file_inode(file)->i_sb->s_magic == CGROUP2_SUPER_MAGIC)
		return file;
	filp_close(file, NULL);
	return ERR_PTR(-ENOENT);
}

static struct file *kpool_open_procs(const char *path)
{
	char *name = kasprintf(GFP_KERNEL, "%s/cgroup.procs", path);
	struct file *procs = ERR_PTR(name ? -ENOENT : -ENOMEM);

	if (name && *name == '/' && !strstr(name, "/../") && !strchr(name, '\n')) {
		procs = kpool_open_under("/sys/fs/cgroup", name);
		if (procs == ERR_PTR(-ENOENT))
			procs = kpool_open_under("/sys/fs/cgroup/unified", name);
	}
	kfree(name);
	return procs;
}

/* In the cgroup v2 at @path, by the caller's mounts and rights. -ENOENT: there is none. */
struct kpool_anchor *kpool_anchor_at(const char *path)
{
	struct kpool_anchor *anchor;
	struct file *procs;

	if (!path)
		return NULL;
	procs = kpool_open_procs(path);
	if (IS_ERR(procs))
		return ERR_CAST(procs);
	anchor = kpool_anchor_new(path, procs);
	filp_close(procs, NULL);
	return anchor;
}

/*
 * Move @thread, which must not have PF_NO_SETAFFINITY. This holds up every fork and exit for
 * a moment, so it is not for a caller that a cgroup could throttle meanwhile.
 */
int kpool_anchor_pull(const struct kpool_anchor *anchor, struct task_struct *thread)
{
	return cgroup_attach_task_all(kpool_anchor_thread(anchor), thread);
}
