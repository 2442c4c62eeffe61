/* SPDX-License-Identifier: MIT */
#include "cli/options.h"

#include "common/util/text.h"
#include "common/util/units.h"

#define MAX_OPTIONS (2 * REQUEST_MAX_OPTIONS)
/* The code of a row of the table is this plus its index, twice, plus 1 for its --no- form. */
#define FIRST_ROW_CODE 0x200
#define NAME_WIDTH 22
/* What getopt gives for a file when its option string begins with '-'. */
#define FILE_CODE 1

/* All of a command's options, in the form of its own. */
struct option_list {
	struct command_option items[MAX_OPTIONS];
	size_t count;
	char names[MAX_OPTIONS][32];
};

static const struct {
	enum reading reading;
	struct command_option option;
} reading_options[] = {
	{READS_MATCHING,
	 {"shader", "TEXT", OPTION_SHADER,
	  "Only the shader with this id or address, or TEXT in its name"}},
	{READS_MATCHING,
	 {"label", "TEXT", OPTION_LABEL, "Only what lies under a label with TEXT in its path"}},
	{READS_WINDOW,
	 {"from", "TIME", OPTION_FROM, "Begin this long after the trace's start, such as 2.5ms"}},
	{READS_WINDOW,
	 {"to", "TIME", OPTION_TO, "End there. A trace without a clock takes 5000cycles"}},
	{READS_WINDOW, {"frame", "N[-M]", OPTION_FRAME, "Only these frames, counted from 0"}},
	{READS_WINDOW | READS_FRAMES,
	 {"process", "NAME|PID", OPTION_PROCESS, "Whose frames, in a trace of the whole GPU"}},
	{READS_NAMES,
	 {"names-from", "FILE", OPTION_NAMES_FROM,
	  "Borrow names and lines from a capture, code object or list"}},
	{READS_NAMES, {"source-dir", "DIR", OPTION_SOURCE_DIR, "Look here first for source files"}},
};

static const char *value_name(const struct request_option *row) {
	static const char *const names[] = {
		[KIND_NUMBER] = "N",    [KIND_TEXT] = "TEXT",     [KIND_TIME] = "TIME",
		[KIND_SIZE] = "SIZE",   [KIND_GPU] = "ADDRESS",   [KIND_ENGINES] = "LIST",
		[KIND_CLOCKS] = "MODE", [KIND_COUNTERS] = "LIST", [KIND_TRIGGERS] = "TRIGGER",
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
	for (const struct command_option *own = syntax->options; own && own->name; own++) {
		assert(list->count < MAX_OPTIONS);
		list->items[list->count++] = *own;
	}
	for (size_t i = 0; i < ELEMENTSOF(reading_options); i++)
		if (syntax->reads & reading_options[i].reading)
			list->items[list->count++] = reading_options[i].option;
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

static int parse_bound(struct arguments *arguments, const char *name, uint64_t *ret) {
	const char *unit = strcasestr(optarg, "cycles");
	struct error error;
	int r;

	if (unit && strlen(unit) == strlen("cycles")) {
		_cleanup_free_ char *number = strndup(optarg, (size_t)(unit - optarg));

		if (!number)
			return cli_fail("out of memory");
		if (unit > optarg && unit[-1] == ' ')
			number[strlen(number) - 1] = '\0';
		arguments->window_in_cycles = true;
		r = parse_count(number, INT64_MAX, ret, &error);
	} else if (streq(optarg, "0")) {
		r = 0;
		*ret = 0;
	} else {
		arguments->window_in_time = true;
		r = parse_duration(optarg, ret, &error);
	}
	if (r < 0)
		return cli_usage("%s: %s", name, error.message);

	const struct filter *filter = &arguments->filter;
	if ((ret == &filter->to || filter->to > 0) && filter->to <= filter->from)
		return cli_usage("the window is empty: --to must be later than --from");
	return EXIT_DONE;
}

static int parse_frames(struct filter *filter) {
	uint64_t first, last;

	int code = option_range("--frame", 0, &first, &last);
	if (code != EXIT_DONE)
		return code;
	filter->first_frame = first;
	filter->n_frames = last - first + 1;
	return EXIT_DONE;
}

static int take_text(const char *name, const char **ret) {
	if (!*optarg)
		return cli_usage("option '%s' needs a value", name);
	if (*ret)
		return cli_usage("option '%s' can be given only once", name);
	*ret = optarg;
	return EXIT_DONE;
}

static int add_text(const char *name, const char *list[static MAX_REPEATS]) {
	for (size_t i = 0; i < MAX_REPEATS; i++)
		if (!list[i])
			return take_text(name, &list[i]);
	return cli_usage("option '%s' can be given at most %d times", name, MAX_REPEATS);
}

static int add_file(struct arguments *arguments, char *path) {
	/* Outputs are named after a folder, too. */
	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
		path[--length] = '\0';
	if (arguments->n_files == MAX_FILES)
		return cli_usage("more than %d files", MAX_FILES);
	arguments->files[arguments->n_files++] = path;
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
	case OPTION_TOP:
		return option_count32("--top", &arguments->top);
	case OPTION_SHADER:
		return take_text("--shader", &arguments->filter.shader);
	case OPTION_LABEL:
		return take_text("--label", &arguments->filter.label);
	case OPTION_NAMES_FROM:
		return add_text("--names-from", arguments->names_from);
	case OPTION_SOURCE_DIR:
		return add_text("--source-dir", arguments->source_dirs);
	case OPTION_FROM:
		return parse_bound(arguments, "--from", &arguments->filter.from);
	case OPTION_TO:
		return parse_bound(arguments, "--to", &arguments->filter.to);
	case OPTION_FRAME:
		return parse_frames(&arguments->filter);
	case OPTION_PROCESS:
		return take_text("--process", &arguments->process);
	case FILE_CODE:
		return add_file(arguments, optarg);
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
	char letters[2 * MAX_OPTIONS + 3], *end = stpcpy(letters, syntax->takes_program ? "+:"
								  : syntax->reads       ? "-:"
											: ":");
	struct option_list list;

	list_options(syntax, &list);
	for (size_t i = 0; i < list.count; i++) {
		const struct command_option *item = &list.items[i];

		longs[i] = (struct option){item->name, item->value_name != NULL, NULL, item->code};
		if (is_letter(item->code))
			end = stpcpy(end,
				     (char[]){(char)item->code, item->value_name ? ':' : 0, 0});
	}

	*ret = (struct arguments){.filter.keep_disturbed = syntax->reads & READS_DISTURBED,
				  .accept_jobs = syntax->reads & READS_JOB_TRACES};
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
	while (optind < argc && syntax->reads)
		if (add_file(ret, argv[optind++]) != EXIT_DONE)
			return EXIT_USAGE;
	if (optind < argc && !syntax->takes_program)
		return cli_usage("unexpected argument '%s'", argv[optind]);
	if (ret->filter.n_frames > 0 && (ret->filter.from > 0 || ret->filter.to > 0))
		return cli_usage("--frame excludes --from and --to");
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
