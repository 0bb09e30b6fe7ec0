// SPDX-License-Identifier: GPL-2.0
#include "kpoolctl.h"
#include "outcome.h"

static void print_hex(const char *before, const struct kpool_completion *completion,
		      const char *after)
{
	const uint8_t *output = kpool_output(completion);

	fputs(before, stdout);
	for (uint32_t i = 0; i < completion->output_len; i++)
		printf("%02x", output[i]);
	fputs(after, stdout);
}

static const char *error_of(const struct kpool_completion *completion)
{
	return strerror(-MAX(completion->result, -INT_MAX));
}

static void print_verbose(const struct kpool_completion *completion)
{
	printf("request %llu: result %d", (unsigned long long)completion->cookie, completion->result);
	if (completion->result < 0)
		printf(" (%s)", error_of(completion));
	print_hex(completion->output_len ? ", output " : "", completion, "\n");
}

/* Messages are those of the C locale, which need no escaping. */
static void print_json(const struct kpool_completion *completion)
{
	printf("{\"request\": %llu, \"result\": %d, ", (unsigned long long)completion->cookie,
	       completion->result);
	if (completion->result < 0)
		printf("\"error\": \"%s\", ", error_of(completion));
	else
		printf("\"error\": null, ");
	print_hex("\"output\": \"", completion, "\"}\n");
}

void print_outcome(const struct kpool_completion *completion, enum style style)
{
	if (style == STYLE_JSON)
		print_json(completion);
	else if (style == STYLE_VERBOSE)
		print_verbose(completion);
	else if (style == STYLE_RAW && completion->output_len)
		fwrite(kpool_output(completion), 1, completion->output_len, stdout);
	else if (completion->output_len)
		print_hex("", completion, "\n");
	else if (style == STYLE_PLAIN && completion->result > 0)
		printf("result %d\n", completion->result);
}
