// SPDX-License-Identifier: GPL-2.0
/* Options, operands and help, for whichever command is running. */
#include <ctype.h>
#include <stdarg.h>

#include "kpoolctl.h"

const struct command *current_command;
const char *misuse_origin;

static const struct option help_only[] = { { "help", no_argument, NULL, 'h' }, {} };

void misuse(const char *format, ...)
{
	va_list args;

	fprintf(stderr, "%s: ", program_invocation_short_name);
	if (misuse_origin)
		fprintf(stderr, "%s: ", misuse_origin);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fprintf(stderr, "\nTry 'kpoolctl %s%s--help' for more information.\n",
		current_command ? current_command->name : "", current_command ? " " : "");
	exit(current_command && current_command->misuse_is_failure ? EXIT_FAILURE : EXIT_MISUSE);
}

void show_help(void)
{
	const struct command *command = current_command;

	printf("Usage:\n kpoolctl %s%s%s%s\n\n%c%s.\n", command->name,
	       command->options ? " [options]" : "", command->operands ? " " : "",
	       command->operands ?: "", toupper(*command->summary), command->summary + 1);
	if (command->details)
		printf("\n%s", command->details);
	printf("\nOptions:\n%s -h, --help            show this help\n", command->option_help ?: "");
	if (command->more_help)
		command->more_help();
	printf("\nExamples:\n%s", command->examples);
	flush_output();
	exit(EXIT_SUCCESS);
}

static noreturn void bad_option(const struct option *options, bool lacks_value, const char *word)
{
	for (; options->name; options++)
		if (options->val == optopt)
			misuse("--%s %s", options->name,
			       lacks_value ? "needs a value" : "takes no value");
	misuse("unknown option %s", quote(optopt ? (char[]){ '-', optopt, '\0' } : word));
}

int next_option(int argc, char **argv)
{
	const struct option *options = current_command->options ?: help_only;
	char letters[2 * 52 + 2] = ":", *end = letters + 1;
	int option;

	for (const struct option *each = options; each->name; each++)
		if (each->val < FIRST_LONG_OPTION)
			end += sprintf(end, "%c%s", each->val, each->has_arg ? ":" : "");

	option = getopt_long(argc, argv, letters, options, NULL);
	if (option == '?' || option == ':')
		bad_option(options, option == ':', argv[optind - 1]);
	if (option == 'h' && misuse_origin)
		misuse("--help is no setting");
	if (option == 'h')
		show_help();
	return MAX(option, 0);
}

char **operands(int argc, char **argv, int min, int max)
{
	if (argc - optind < min)
		misuse("expected %s", misuse_origin ? "NAME" : current_command->operands);
	if (argc - optind > max)
		misuse("unexpected argument %s", quote(argv[optind + max]));
	return argv + optind;
}

char **operands_only(int argc, char **argv, int min, int max)
{
	next_option(argc, argv);
	return operands(argc, argv, min, max);
}

const char *pool_name(const char *text)
{
	if (!kpool_name_valid(text))
		misuse("a pool's name is 1 to %d of %s, the first a letter or digit, not %s",
		       KPOOL_NAME_MAX, "A-Za-z0-9_.:@+-", quote(text));
	return text;
}

uint64_t number_value(const char *what, const char *text, uint64_t min, uint64_t max)
{
	uint64_t value;

	if (parse_number(text, min, max, &value))
		misuse("%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not %s", what,
		       min, max, quote(text));
	return value;
}

uint64_t duration_value(const char *what, const char *text, uint64_t min_ns, uint64_t max_ns)
{
	uint64_t ns;
	int error = parse_duration(text, max_ns, &ns);

	if (error == -EDOM)
		misuse("%s: %s is ambiguous; add a unit, as in %sms, %ss or %sm", what, quote(text),
		       text, text, text);
	if (error || ns < min_ns)
		misuse("%s must be a time from %s to %s, such as 500ms, 1.5s or 5min, not %s", what,
		       format_duration(min_ns).str, format_duration(max_ns).str, quote(text));
	return ns;
}

uint32_t time_limit_value(const char *text)
{
	if (same_word(text, "none"))
		return 0;
	return howmany(duration_value("--time-limit", text, NSEC_PER_MSEC, MAX_TIME_NS), NSEC_PER_MSEC);
}
