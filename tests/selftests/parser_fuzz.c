// SPDX-License-Identifier: GPL-2.0
/* kpoolctl's parsers under ASan and UBSan. SEED and ROUNDS in the environment vary the run. */
#include <fcntl.h>
#include <locale.h>
#include <sys/mman.h>

#include "tools/kpoolctl/kpoolctl.h"
#include "tools/kpoolctl/sums.h"

#undef __printf	/* the harness has its own */
#include "kselftest_harness.h"

#define HEX "0123456789abcdefABCDEF0123456789"
#define PICK(array) ((array)[random() % ARRAY_SIZE(array)])

static const char *const pieces[] = {
	"0", "1", "9", "60", "4096", "4294967296", "18446744073709551615", "99999999999999999999",
	".", ".5", "ns", "us", "ms", "s", "m", "h", "d", "-", "_", "+", ",", " ", "  ", " *", "\t",
	"\n", "\r", "\\", "\\n", "'", "\"", "#", "(", ")", " = ", "%s%n", "\033[2J", "\xc3\xa9",
	"\xc3", "MD5", "MD5 (", HEX, "discard", "OLDEST", "name", "forever",
	"min", "S", "\xef\xbb\xbf",
};

static const struct command *const commands[] = {
	&create_command, &set_command, &prestart_command, &shutdown_command, &destroy_command,
	&submit_command, &ops_command, &hash_command, &list_command, &stat_command, &watch_command,
	&metrics_command, &workers_command, &interrupt_command, &cancel_command,
};

static long rounds;

/* In memory of just its size, so that ASan sees a read past the end. */
static char *random_text(void)
{
	char text[512] = "";

	for (int count = random() % 7; count--;)
		strcat(text, random() % 16 ? PICK(pieces) : (char[]){ random(), '\0' });
	return strdup(text);
}

TEST(known_durations)
{
	static const struct { const char *text; int error; uint64_t ns; } cases[] = {
		{ "90s", 0, 90000000000 }, { "1.5s", 0, 1500000000 }, { "500ms", 0, 500000000 },
		{ "2m", 0, 120000000000 }, { "1h30m", 0, 5400000000000 }, { ".25us", 0, 250 },
		{ "0.1ns", 0, 1 }, { "1.001s", 0, 1001000000 }, { "0", 0, 0 },
		{ "5min", 0, 300000000000 }, { "90S", 0, 90000000000 }, { "2MS", 0, 2000000 },
		{ "1Hour30MINS", 0, 5400000000000 }, { "3\u00b5s", 0, 3000 },
		{ "1m1min", -EINVAL }, { "5mi", -EINVAL },
		{ "90", -EDOM }, { "1.5", -EDOM }, { "1m30", -EDOM },
		{ "", -EINVAL }, { "s", -EINVAL }, { "-1s", -EINVAL }, { "1 s", -EINVAL },
		{ "1e3s", -EINVAL }, { "1..5s", -EINVAL }, { "1s1m", -EINVAL }, { "1M", -EINVAL },
		{ "24h1ns", -ERANGE }, { "18446744074s", -ERANGE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t ns = 0;

		EXPECT_EQ(cases[i].error, parse_duration(cases[i].text, 86400 * NSEC_PER_SEC, &ns))
			TH_LOG("%s", cases[i].text);
		EXPECT_EQ(cases[i].ns, ns);
	}
	EXPECT_STREQ("1.5s", format_duration(1500000000).str);
	EXPECT_STREQ("12.3ms", format_elapsed(12345678).str);
	EXPECT_STREQ("4m07s", format_elapsed(247 * NSEC_PER_SEC).str);
}

FIXTURE(fuzz) {};

FIXTURE_SETUP(fuzz)
{
	unsigned int seed = atoi(getenv("SEED") ?: "1");

	rounds = atol(getenv("ROUNDS") ?: "100000");
	TH_LOG("seed %u, %ld rounds", seed, rounds);
	srandom(seed);
	setlocale(LC_CTYPE, "C.UTF-8");
}

FIXTURE_TEARDOWN(fuzz)
{
}

#define FUZZ(name) TEST_F_TIMEOUT(fuzz, name, 600)

FUZZ(values)
{
	long durations = 0;

	while (rounds--) {
		char *text = random_text();
		uint64_t value, again;

		if (!parse_number(text, 1, 4096, &value))
			ASSERT_TRUE(value >= 1 && value <= 4096 && value == strtod(text, NULL));
		if (!parse_duration(text, UINT64_MAX, &value)) {
			ASSERT_EQ(0, parse_duration(format_duration(value).str, UINT64_MAX, &again));
			ASSERT_EQ(value, again);
			ASSERT_EQ(0, parse_duration(format_elapsed(value / 2).str, UINT64_MAX,
						    &again));
			ASSERT_TRUE(again >= value / 2 * 0.94 && again <= value / 2 * 1.06);
			durations++;
		}
		ASSERT_LE(parse_policy(text), KPOOL_BLOCK);
		for (const char *c = quote_if_needed(text); *c; c++)
			ASSERT_GE((unsigned char)*c, ' ');
		free(text);
	}
	EXPECT_GT(durations, 0);
}

FUZZ(checksum_lines)
{
	long parsed = 0;

	while (rounds--) {
		struct sum_format format = { "MD5", 16, .tagged = random() % 2, .mode = MODE_PRESENT };
		uint8_t digest[16] = { random(), [15] = random() }, again[16];
		char *text = random_text(), *line, *name;
		size_t length;
		FILE *out = open_memstream(&line, &length);

		/* What is written is read back. */
		sum_write(out, &format, digest, text);
		fclose(out);
		line[--length] = '\0';
		name = sum_parse(&format, line, length, again);
		if (*text) {
			ASSERT_STREQ(text, name ?: "(malformed)");
			ASSERT_EQ(0, memcmp(digest, again, sizeof(digest)));
		}

		/* Any other line gives a name inside it, or none. */
		format.mode = random() % 3;
		length = strlen(text);
		if (length && random() % 8 == 0)
			text[random() % length] = '\0';
		name = sum_parse(&format, text, length, again);
		ASSERT_TRUE(!name || (name > text && name + strlen(name) <= text + length));
		parsed += !!name;
		free(line);
		free(text);
	}
	EXPECT_GT(parsed, 0);
}

static char *random_word(const struct command *command)
{
	int options = 0;
	char *word;

	while (command->options && command->options[options].name)
		options++;
	if (!options || random() % 2)
		return random() % 2 ? strdup(PICK(pieces)) : random_text();
	if (asprintf(&word, "--%s", command->options[random() % options].name) < 0)
		abort();
	return word;
}

/* Returns the exit status, which a sanitizer's report makes larger than 2. */
static int run_command(const struct command *command, int argc, char **argv, int input)
{
	int status;

	fflush(NULL);
	if (!fork()) {
		dup2(input, STDIN_FILENO);
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		stderr = stdout;
		current_command = command;
		optind = 0;
		exit(command->run(argc, argv));
	}
	wait(&status);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

const char *__asan_default_options(void)
{
	/* A command that finds a fault exits on the spot. */
	return "exitcode=99:detect_leaks=0";
}

const char *__ubsan_default_options(void)
{
	return "exitcode=99";
}

FUZZ(command_lines)
{
	int seen[EXIT_MISUSE + 1] = {};

	for (rounds /= 250; rounds--;) {
		const struct command *command = PICK(commands);
		int argc = 1 + random() % 6, status;
		char *argv[8] = { "" };

		for (int i = 1; i < argc; i++)
			argv[i] = random_word(command);
		status = run_command(command, argc, argv, STDIN_FILENO);
		ASSERT_LE(status, EXIT_MISUSE);
		seen[status]++;
		while (--argc)
			free(argv[argc]);
	}
	EXPECT_TRUE(seen[EXIT_SUCCESS] && seen[EXIT_FAILURE] && seen[EXIT_MISUSE]);
}

FUZZ(files_of_pools)
{
	int seen[EXIT_MISUSE + 1] = {};

	for (rounds /= 250; rounds--;) {
		int file = memfd_create("kpool.conf", 0), status;
		int words = random() % 8 ? random() % 6 : 500 + random() % 30;

		dprintf(file, "p");
		for (int i = 0; i < words; i++) {
			char *word = words < 500 ? random_word(&create_command) : strdup("x");

			dprintf(file, " %s", word);
			free(word);
		}
		lseek(file, 0, SEEK_SET);
		status = run_command(&apply_command, 3, (char *[]){ "", "--dry-run", "-", NULL }, file);
		ASSERT_LE(status, EXIT_MISUSE);
		seen[status]++;
		close(file);
	}
	EXPECT_TRUE(seen[EXIT_SUCCESS] && seen[EXIT_MISUSE]);
}

TEST_HARNESS_MAIN
