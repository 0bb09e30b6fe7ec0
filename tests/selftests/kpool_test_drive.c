// SPDX-License-Identifier: GPL-2.0
/* /dev/empty-drive acts as a drive with no medium: it opens only with O_NONBLOCK, and is empty. */

#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

static int drive_open(struct inode *inode, struct file *file)
{
	return file->f_flags & O_NONBLOCK ? 0 : -ENOMEDIUM;
}

static ssize_t drive_read(struct file *file, char __user *buffer, size_t size, loff_t *pos)
{
	return 0;
}

static const struct file_operations drive_fops = {
	.owner = THIS_MODULE,
	.open = drive_open,
	.read = drive_read,
};

static struct miscdevice drive = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "empty-drive",
	.fops = &drive_fops,
};
module_misc_device(drive);

MODULE_DESCRIPTION("A drive with no medium, for kpool's selftests");
MODULE_LICENSE("GPL");
