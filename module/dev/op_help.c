// SPDX-License-Identifier: GPL-2.0
/* What most operations need, and is easy to get wrong. */

#include <linux/export.h>
#include <linux/freezer.h>
#include <linux/fs.h>
#include <linux/kpool_op.h>
#include <linux/magic.h>
#include <linux/sched/signal.h>
#include <linux/uidgid.h>

/**
 * kpool_checkpoint() - let a long run yield, freeze and be stopped
 *
 * Call it every few milliseconds of work, and after each sleep. It freezes for a
 * suspend, on a freezable pool's worker and in a submitter alike, and the run then
 * goes on as if nothing had happened.
 *
 * Context: An operation's run, with no lock held; may sleep.
 * Return: 0, or %-EINTR if the run was interrupted and should return.
 */
int kpool_checkpoint(void)
{
	bool stop;

	cond_resched();
	do {
		try_to_freeze();
		/* The freezer prods a process with a signal that is none, and leaves that if it gives up. */
		if (task_sigpending(current) && !(current->flags & PF_KTHREAD)) {
			struct sighand_struct *sighand = unrcu_pointer(current->sighand);

			spin_lock_irq(&sighand->siglock);
			recalc_sigpending();
			spin_unlock_irq(&sighand->siglock);
		}
		stop = signal_pending(current) || kpool_interrupted();
	} while (stop && freezing(current));
	return stop ? -EINTR : 0;
}
EXPORT_SYMBOL_GPL(kpool_checkpoint);

/* Not in <linux/magic.h>. */
#define KPOOL_UBIFS_MAGIC	0x24051905
#define KPOOL_ZFS_MAGIC		0x2fc12fc1

/* No flag tells stored data from a pseudo file, so filesystems are allowed by kind. */
static bool kpool_stores_data(const struct super_block *sb)
{
	switch (sb->s_magic) {
	case FUSE_SUPER_MAGIC:	/* fuseblk has a device, and a daemon all the same */
		return false;
	case TMPFS_MAGIC:
	case RAMFS_MAGIC:
	case NFS_SUPER_MAGIC:
	case CIFS_SUPER_MAGIC:
	case SMB2_SUPER_MAGIC:
	case CEPH_SUPER_MAGIC:
	case V9FS_MAGIC:
	case JFFS2_SUPER_MAGIC:
	case KPOOL_UBIFS_MAGIC:
	case KPOOL_ZFS_MAGIC:
		return true;
	default:
		return sb->s_type->fs_flags & FS_REQUIRES_DEV;
	}
}

/* A write moves an overlay's file to the upper layer, so whoever chose that must be trusted. */
static bool kpool_is_stored(struct file *file)
{
	const struct super_block *sb = file_inode(file)->i_sb;

	if (sb->s_magic == OVERLAYFS_SUPER_MAGIC && sb->s_user_ns != &init_user_ns)
		return false;
	return kpool_stores_data(d_real_inode(file->f_path.dentry)->i_sb);
}

/**
 * kpool_check_readable() - whether a worker may read a submitter's file
 * @file: the job's file
 *
 * It must be a block device, or a regular file that holds stored data. What procfs
 * and its kind give depends on who reads, and a FUSE daemon could hold a worker for
 * ever. On an overlay, the layer that has the data is judged; an overlay that was
 * mounted in a user namespace is refused.
 *
 * Context: An operation's prepare.
 * Return: 0 if kernel_read() at an offset is safe; else %-EBADF (not open for
 * reading), %-EISDIR, %-EOPNOTSUPP (another kind of file) or %-EINVAL (O_DIRECT).
 */
int kpool_check_readable(struct file *file)
{
	umode_t mode = file_inode(file)->i_mode;

	if (!(file->f_mode & FMODE_READ))
		return -EBADF;
	if (S_ISDIR(mode))
		return -EISDIR;
	if (!S_ISBLK(mode) && !(S_ISREG(mode) && kpool_is_stored(file)))
		return -EOPNOTSUPP;
	if (!(file->f_mode & FMODE_PREAD) || !file->f_op->read_iter || file->f_op->read)
		return -EOPNOTSUPP;
	return file->f_flags & O_DIRECT ? -EINVAL : 0;
}
EXPORT_SYMBOL_GPL(kpool_check_readable);
