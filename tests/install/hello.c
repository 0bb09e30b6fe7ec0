// SPDX-License-Identifier: GPL-2.0
/* A first program, built with only what the packages installed. */
#include <stdio.h>
#include <string.h>

#include <libkpool.h>

static int fail(const char *step, int err)
{
	fprintf(stderr, "%s: %s\n", step, strerror(-err));
	return 1;
}

int main(void)
{
	struct kpool_completion completion;
	struct kpool_request request;
	int fd, ret;

	fd = kpool_open(KPOOL_DEFAULT_POOL, 0);
	if (fd < 0)
		return fail("open", fd);

	kpool_prep_nop(&request, 42);
	ret = kpool_submit(fd, &request, 1, 0, NULL);
	if (ret < 0)
		return fail("submit", ret);

	ret = kpool_collect(fd, &completion, 1, 1, NULL, 0);
	if (ret < 0)
		return fail("collect", ret);

	printf("request %llu ended with %d\n", completion.cookie, completion.result);
	return 0;
}
