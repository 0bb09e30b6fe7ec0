// SPDX-License-Identifier: GPL-2.0
#include <locale.h>

#include "kpoolctl.h"

static const struct {
	const char *title;
	const struct command *commands[7];
} groups[] = {
	{ "Run work", { &submit_command, &hash_command, &ops_command } },
	{ "Look at pools (any user)",
	  { &list_command, &stat_command, &watch_command, &metrics_command } },
	{ "Manage pools (root)",
	  { &create_command, &set_command, &apply_command, &prestart_command, &shutdown_command,
	    &destroy_command } },
	{ "Diagnose a stuck pool (root)", { &workers_command, &interrupt_command, &cancel_command } },
};

static void usage(FILE *out)
{
	fputs("Usage:\n kpoolctl COMMAND [options] [ARGUMENT...]\n\n"
	      "Use and manage the kernel's kpool executors.\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		fprintf(out, "\n%s:\n", groups[i].title);
		for (const struct command *const *command = groups[i].commands; *command; command++)
			fprintf(out, " %-11s %s\n", (*command)->name, (*command)->summary);
	}
	fputs("\nOptions:\n"
	      " -h, --help      show this help; after a command, its options and examples\n"
	      " -V, --version   show the version\n"
	      "\nExamples:\n"
	      " kpoolctl hash /usr/bin/*\n"
	      " kpoolctl create jobs --core 4 --max 7 --queue 3\n"
	      " kpoolctl submit jobs sleep 2s --count 10\n"
	      "\nFor more, see kpoolctl(8).\n", out);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		for (const struct command *const *command = groups[i].commands; *command; command++)
			if (!strcmp(name, (*command)->name))
				return *command;
	misuse("unknown %s %s", *name == '-' ? "option" : "command", quote(name));
}

static int dispatch(int argc, char **argv)
{
	if (argc < 1) {
		usage(stderr);
		return EXIT_MISUSE;
	}
	if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-V")) {
		puts("kpoolctl " VERSION);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help")) {
		if (argc > 1) {
			current_command = find_command(argv[1]);
			show_help();
		}
		usage(stdout);
		return EXIT_SUCCESS;
	}
	current_command = find_command(argv[0]);
	return current_command->run(argc, argv);
}

int main(int argc, char **argv)
{
	int status;

	/* Only which characters are printable: numbers are the same everywhere. */
	setlocale(LC_CTYPE, "");
	status = dispatch(argc - 1, argv + 1);
	flush_output();
	return status;
}
