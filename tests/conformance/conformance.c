// SPDX-License-Identifier: GPL-2.0
/* Replay traces of the JDK's executor on kpool, and compare after every step. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kselftest.h"

#define LINE_BYTES	1024

static unsigned int steps, matched;

/* The next line that is not a comment; an empty one ends a scenario. */
static bool next_line(FILE *traces, char *line)
{
	while (fgets(line, LINE_BYTES, traces)) {
		line[strcspn(line, "\n")] = '\0';
		if (line[0] != '#')
			return true;
	}
	return false;
}

static bool next_scenario(FILE *traces, char *line)
{
	while (next_line(traces, line)) {
		if (!strncmp(line, "pool ", 5))
			return true;
	}
	return false;
}

static bool ask(int fd, const char *step, const char *expected)
{
	char answer[LINE_BYTES] = "";

	if (write(fd, step, strlen(step)) < 0 || read(fd, answer, sizeof(answer) - 1) < 0)
		snprintf(answer, sizeof(answer), "%m");
	if (!strcmp(answer, expected))
		return true;
	ksft_print_msg("%s\n#   JDK:   %s\n#   kpool: %s\n", step, expected, answer);
	return false;
}

/* After the first difference the remaining steps mean nothing, and are only counted. */
static void run_scenario(FILE *traces, const char *scenario)
{
	int fd = open("/dev/kpool-replay", O_RDWR);
	char line[LINE_BYTES];
	bool same;

	if (fd < 0)
		ksft_exit_fail_perror("/dev/kpool-replay");
	same = ask(fd, scenario, "ok");
	while (next_line(traces, line) && line[0]) {
		char *equals = strstr(line, " = ");

		if (!equals)
			ksft_exit_fail_msg("not a step: %s\n", line);
		*equals = '\0';
		same = same && ask(fd, line, equals + 3);
		matched += same;
		steps++;
	}
	close(fd);
	ksft_test_result(same, "%s\n", scenario);
}

int main(int argc, char **argv)
{
	const char *path = argc > 1 ? argv[1] : "/kpool/data/jdk-traces.txt";
	FILE *traces = fopen(path, "r");
	unsigned int scenarios = 0;
	char line[LINE_BYTES];

	ksft_print_header();
	if (!traces)
		ksft_exit_fail_perror(path);
	while (next_scenario(traces, line))
		scenarios++;
	if (!scenarios)
		ksft_exit_fail_msg("%s holds no scenario\n", path);
	ksft_set_plan(scenarios);

	if (system("modprobe kpool_replay"))
		ksft_exit_fail_msg("cannot load kpool_replay\n");
	rewind(traces);
	while (next_scenario(traces, line))
		run_scenario(traces, line);
	ksft_print_msg("%u of %u steps matched\n", matched, steps);
	if (system("rmmod kpool_replay"))
		ksft_exit_fail_msg("cannot unload kpool_replay\n");
	ksft_finished();
}
