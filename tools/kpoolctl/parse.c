// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "kpoolctl.h"

#define DIGITS "0123456789"

static const struct unit {
	const char *name;
	uint64_t ns;
	const char *longer[5];	/* as people also write it */
} units[] = {
	{ "d", 86400 * NSEC_PER_SEC, { "day", "days" } },
	{ "h", 3600 * NSEC_PER_SEC, { "hr", "hrs", "hour", "hours" } },
	{ "m", 60 * NSEC_PER_SEC, { "min", "mins", "minute", "minutes" } },
	{ "s", NSEC_PER_SEC, { "sec", "secs", "second", "seconds" } },
	{ "ms", NSEC_PER_MSEC, { "msec", "msecs", "millisecond", "milliseconds" } },
	{ "us", NSEC_PER_USEC, { "usec", "usecs", "\u00b5s", "\u03bcs" } },
	{ "ns", 1, { "nsec", "nsecs" } },
};

int parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	uint64_t number;

	if (!*text || text[strspn(text, DIGITS)])
		return -EINVAL;
	errno = 0;
	number = strtoull(text, NULL, 10);
	if (errno || number < min || number > max)
		return -ERANGE;
	*value = number;
	return 0;
}

static bool spells(const char *typed, size_t length, const char *word)
{
	return strlen(word) == length && !strncasecmp(typed, word, length);
}

/* In any letter case; but a lone M is a month to systemd, and a million to others. */
static const struct unit *find_unit(const char *name, size_t length)
{
	if (length == 1 && *name == 'M')
		return NULL;
	for (const struct unit *unit = units; unit < units + ARRAY_SIZE(units); unit++) {
		if (spells(name, length, unit->name))
			return unit;
		for (const char *const *word = unit->longer; *word; word++)
			if (spells(name, length, *word))
				return unit;
	}
	return NULL;
}

/* The part of @unit that the decimals stand for, rounded up: only zero gives 0. */
static uint64_t fraction_of(uint64_t unit, const char *decimals, size_t count)
{
	uint64_t ns = 0;

	while (count--)
		ns = (ns + (decimals[count] - '0') * unit + 9) / 10;
	return ns;
}

/* One or more terms like 1.5s, with their units in falling order: 1h30m. */
int parse_duration(const char *text, uint64_t max_ns, uint64_t *ns)
{
	const struct unit *unit, *previous = NULL;
	uint64_t total = 0, whole;
	bool overflow = false;

	/* Zero is the same in every unit. */
	if (!strcmp(text, "0"))
		text = "0s";
	do {
		size_t digits = strspn(text, DIGITS);
		const char *decimals = text + digits + (text[digits] == '.');
		size_t places = strspn(decimals, DIGITS);
		const char *suffix = decimals + places;
		size_t letters = strcspn(suffix, DIGITS ".");

		if (!digits && !places)
			return -EINVAL;
		if (!*suffix)
			return -EDOM;
		unit = find_unit(suffix, letters);
		if (!unit || (previous && unit <= previous))
			return -EINVAL;

		errno = 0;
		whole = digits ? strtoull(text, NULL, 10) : 0;
		overflow |= errno || __builtin_mul_overflow(whole, unit->ns, &whole) ||
			    __builtin_add_overflow(total, whole, &total) ||
			    __builtin_add_overflow(total, fraction_of(unit->ns, decimals, places),
						   &total);
		previous = unit;
		text = suffix + letters;
	} while (*text);

	if (overflow || total > max_ns)
		return -ERANGE;
	*ns = total;
	return 0;
}

bool same_word(const char *typed, const char *word)
{
	for (; *typed && *word; typed++, word++)
		if (tolower((unsigned char)*typed) != tolower(*word) &&
		    !(strchr("-_", *typed) && strchr("-_", *word)))
			return false;
	return !*typed && !*word;
}

int parse_policy(const char *text)
{
	for (int policy = KPOOL_ABORT; policy <= KPOOL_BLOCK; policy++)
		if (same_word(text, kpool_policy_name(policy)))
			return policy;
	return -EINVAL;
}

struct text format_duration(uint64_t ns)
{
	const struct unit *unit = units;
	struct text text = { "0s" };

	if (!ns)
		return text;
	while (ns % unit->ns)
		unit++;
	if (unit->ns == NSEC_PER_MSEC && ns > NSEC_PER_SEC)
		snprintf(text.str, sizeof(text.str), "%.14gs", (double)ns / NSEC_PER_SEC);
	else
		snprintf(text.str, sizeof(text.str), "%" PRIu64 "%s", ns / unit->ns, unit->name);
	return text;
}

struct text format_elapsed(uint64_t ns)
{
	const struct unit *unit = units;
	struct text text = { "0s" };
	double value;

	if (!ns)
		return text;
	while (ns < unit->ns)
		unit++;
	value = (double)ns / unit->ns;
	if (unit->ns > NSEC_PER_SEC)
		snprintf(text.str, sizeof(text.str), "%" PRIu64 "%s%02" PRIu64 "%s", ns / unit->ns,
			 unit->name, ns % unit->ns / unit[1].ns, unit[1].name);
	else
		snprintf(text.str, sizeof(text.str), "%.*f%s", value < 99.95 && unit->ns > 1, value,
			 unit->name);
	return text;
}
