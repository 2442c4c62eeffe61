/* SPDX-License-Identifier: MIT */
#include "cli/options.h"

#include "common/util/text.h"
#include "common/util/units.h"

#define MAX_OPTIONS (2 * REQUEST_MAX_OPTIONS)
/* The code of a row of the table is this plus its index, twice, plus 1 for its --no- form. */
#define FIRST_ROW_CODE 0x200
#define NAME_WIDTH 22

/* All of a command's options, in the form of its own. */
struct option_list {
	struct command_option items[MAX_OPTIONS];
	size_t count;
	char names[MAX_OPTIONS][32];
};

static const char *value_name(const struct request_option *row) {
	static const char *const names[] = {
		[KIND_NUMBER] = "N",    [KIND_TEXT] = "TEXT",     [KIND_TIME] = "TIME",
		[KIND_SIZE] = "SIZE",   [KIND_GPU] = "ADDRESS",   [KIND_ENGINES] = "LIST",
		[KIND_CLOCKS] = "MODE", [KIND_COUNTERS] = "LIST",
	};

	return row->value_name ?: names[row->kind];
}

static char *spell(char name[static 32], const struct request_option *row, bool negative) {
	(void)snprintf(name, 32, "%s%s", negative ? "no-" : "", row->key);
	for (char *c = name; (c = strchr(c, '_'));)
		*c = '-';
	return name;
}

static void add_row(struct option_list *list, const struct request_option *row, bool negative) {
	int code = FIRST_ROW_CODE + 2 * (int)(row - request_options) + negative;

	assert(list->count < MAX_OPTIONS);
	list->items[list->count] = (struct command_option){
		.name = spell(list->names[list->count], row, negative),
		.value_name = negative ? NULL : value_name(row),
		.code = row->letter && !negative ? row->letter : code,
		.help = negative ? row->help_for_no : row->help,
		.group = row->group,
	};
	list->count++;
}

static void list_options(const struct syntax *syntax, struct option_list *list) {
	list->count = 0;
	FOREACH_ARRAY (row, request_options, n_request_options) {
		if (row->uses & syntax->use && row->help)
			add_row(list, row, false);
		/* `stat` has nothing to show without counters. */
		if (row->uses & syntax->use & ~FOR_STAT && row->help_for_no)
			add_row(list, row, true);
	}
	for (const struct command_option *own = syntax->options; own->name; own++) {
		assert(list->count < MAX_OPTIONS);
		list->items[list->count++] = *own;
	}
}

static bool is_letter(int code) {
	return code < OPTION_JSON;
}

/* NULL for an option of the command's own. */
static const struct request_option *row_of(const struct syntax *syntax, int code) {
	if (code >= FIRST_ROW_CODE)
		return &request_options[(code - FIRST_ROW_CODE) / 2];
	FOREACH_ARRAY (row, request_options, n_request_options)
		if (row->uses & syntax->use && row->letter == code)
			return row;
	return NULL;
}

static int take_row(struct request *request, const struct request_option *row, bool negative) {
	struct option_value value = {VALUE_SWITCH, !negative};
	struct error error;
	uint64_t number;
	char name[32];

	spell(name, row, false);
	if (!negative && row->kind != KIND_SWITCH) {
		if (!*optarg)
			return cli_usage("option '--%s' needs a value", name);
		value = (struct option_value){VALUE_TEXT, .text = optarg};
	}
	if (row->kind == KIND_NUMBER) {
		if (parse_count(optarg, INT64_MAX, &number, &error) < 0)
			return cli_usage("--%s: %s", name, error.message);
		value = (struct option_value){VALUE_NUMBER, (int64_t)number};
	}
	if (request_store(request, row, &value, &error) < 0)
		return cli_usage("--%s: %s", name, error.message);
	return EXIT_DONE;
}

static int take_option(const struct syntax *syntax, int code, void *userdata,
		       struct arguments *arguments) {
	const struct request_option *row = row_of(syntax, code);

	if (row)
		return take_row(&arguments->request, row, !is_letter(code) && code % 2);
	switch (code) {
	case OPTION_JSON:
		arguments->json = true;
		return EXIT_DONE;
	case OPTION_COUNT:
		return option_count("--count", &arguments->count);
	case OPTION_DEBUG_DIR:
		arguments->debug_dir = optarg;
		return EXIT_DONE;
	case 'o':
		arguments->output = optarg;
		return EXIT_DONE;
	default:
		return syntax->take(userdata, code);
	}
}

static int check_conflicts(const struct request *request) {
	const struct request_option *pair[2];
	char first[32], second[32];

	if (!request_find_conflict(request, pair))
		return EXIT_DONE;
	return cli_usage("--%s and --%s exclude each other", spell(first, pair[0], false),
			 spell(second, pair[1], pair[1]->kind == KIND_COUNTERS));
}

int options_parse(const struct syntax *syntax, int argc, char **argv, void *userdata,
		  struct arguments *ret) {
	struct option longs[MAX_OPTIONS + 1] = {0};
	char letters[2 * MAX_OPTIONS + 3],
		*end = stpcpy(letters, syntax->takes_program ? "+:" : ":");
	struct option_list list;

	list_options(syntax, &list);
	for (size_t i = 0; i < list.count; i++) {
		const struct command_option *item = &list.items[i];

		longs[i] = (struct option){item->name, item->value_name != NULL, NULL, item->code};
		if (is_letter(item->code))
			end = stpcpy(end,
				     (char[]){(char)item->code, item->value_name ? ':' : 0, 0});
	}

	*ret = (struct arguments){0};
	request_init(&ret->request);
	for (int option; (option = getopt_long(argc, argv, letters, longs, NULL)) >= 0;) {
		int code = option == '?' || option == ':'
				   ? cli_bad_option(option, argv)
				   : take_option(syntax, option, userdata, ret);
		if (code != EXIT_DONE)
			return code;
	}
	/* main() may have taken the program's --json for ours. */
	cli_messages.json = ret->json;
	if (optind < argc && !syntax->takes_program)
		return cli_usage("unexpected argument '%s'", argv[optind]);
	return check_conflicts(&ret->request);
}

static void print_option(const struct syntax *syntax, const struct command_option *item) {
	const struct request_option *row = row_of(syntax, item->code);
	char name[64];

	(void)snprintf(name, sizeof(name), "--%s %s", item->name, item->value_name ?: "");
	if (is_letter(item->code))
		printf("  -%c, ", item->code);
	else
		printf("      ");
	printf("%-*s%s", NAME_WIDTH, name, item->help);
	if (row && row->built_in && item->value_name && row->kind != KIND_COUNTERS)
		printf(" (default: %s)", row->built_in);
	(void)putchar('\n');
}

void options_print(const struct syntax *syntax) {
	static const char *const headings[GROUP_COUNT] = {
		"Target", "Window", "Trace", "Counters (GFX10 and later)", "Machine", "Output"};
	struct option_list list;

	list_options(syntax, &list);
	if (!syntax->has_headings)
		printf("\nOptions:\n");
	for (enum option_group group = 0; group < GROUP_COUNT; group++) {
		if (syntax->has_headings)
			printf("\n%s:\n", headings[group]);
		FOREACH_ARRAY (item, list.items, list.count)
			if (item->group == group)
				print_option(syntax, item);
	}
	if (syntax->exit_codes)
		printf("\nExit codes: %s\n", syntax->exit_codes);
}
