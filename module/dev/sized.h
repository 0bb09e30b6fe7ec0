/* SPDX-License-Identifier: GPL-2.0 */
/* Structures whose size the program gives, since its header may be older or newer. */
#ifndef KPOOL_SIZED_H
#define KPOOL_SIZED_H

#include <linux/minmax.h>
#include <linux/stddef.h>
#include <linux/uaccess.h>

#define KPOOL_MAX_STRUCT	4096

/* @first is the size that the structure had when it was introduced. */
static inline int kpool_check_size(u32 size, u32 first)
{
	if (size < first)
		return -EINVAL;
	return size > KPOOL_MAX_STRUCT ? -E2BIG : 0;
}

static inline void __user *kpool_element(u64 array, u32 index, u32 user_size)
{
	return u64_to_user_ptr(array) + (size_t)index * user_size;
}

/* Fill all of an element: with as much of @from as fits, and then with zeroes. */
static inline int kpool_put_element(u64 array, u32 index, u32 user_size, const void *from, u32 size)
{
	void __user *to = kpool_element(array, index, user_size);

	if (copy_to_user(to, from, min(size, user_size)) ||
	    (user_size > size && clear_user(to + size, user_size - size)))
		return -EFAULT;
	return 0;
}

#endif /* KPOOL_SIZED_H */
