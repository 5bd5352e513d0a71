#include "cli/arguments.h"

#include "base/file.h"
#include "cli/console.h"
#include "job/yaml.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const command_names[SM_COMMAND_COUNT] = {"",     "run",  "verify",
                                                            "plan", "info", "session"};

enum {
    RUN = 1 << SM_COMMAND_RUN,
    VERIFY = 1 << SM_COMMAND_VERIFY,
    PLAN = 1 << SM_COMMAND_PLAN,
    INFO = 1 << SM_COMMAND_INFO,
    MAX_RANKS = 1 << 24
};

typedef struct {
    const char *name;
    unsigned commands;
    bool *flag;         /* where an option without a value goes, */
    const char **value; /* or one with a value */
} option;

static sm_command command_named(const char *word)
{
    for (sm_command command = SM_COMMAND_RUN; command < SM_COMMAND_COUNT; command++)
        if (strcmp(word, command_names[command]) == 0) return command;
    return SM_COMMAND_NONE;
}

/* What to do instead of an option that other tools have. */
static const char *instead_of(const char *word, size_t length)
{
    static const char ranks[] = "; the launcher sets the ranks, as in mpirun -n 4 slabmill";
    static const char *const hints[][2] = {
        {"-n", ranks},
        {"-np", ranks},
        {"-j", ranks},
        {"--ranks", ranks},
        {"--dry-run", "; slabmill plan shows what a run would do"},
        {"--force", "; --overwrite replaces arrays"},
        {"--resume", "; an interrupted run is continued without one"},
        {"--memory", "; write resources.memory=2GiB"},
        {"--threads", "; write resources.threads=4"},
        {"--output", "; write output.path=result.zarr"},
        {"-o", "; write output.path=result.zarr"}};
    for (size_t i = 0; i < SM_COUNT(hints); i++)
        if (strlen(hints[i][0]) == length && strncmp(word, hints[i][0], length) == 0)
            return hints[i][1];
    return "";
}

/* Takes the option at `**next`, and moves on to its value if that is a word of its own. */
static sm_status take_option(char ***next, sm_arguments *args, const char **ranks, sm_error *err)
{
    const option options[] = {{"--overwrite", RUN | PLAN, &args->overwrite, NULL},
                              {"--restart", RUN, &args->restart, NULL},
                              {"--report", RUN | VERIFY, NULL, &args->report},
                              {"--quiet", RUN | VERIFY, &args->quiet, NULL},
                              {"-q", RUN | VERIFY, &args->quiet, NULL},
                              {"--ranks", PLAN, NULL, ranks},
                              {"--attrs", INFO, &args->attrs, NULL},
                              {"--json", RUN | VERIFY | PLAN | INFO, &args->json, NULL}};
    const char *word = **next, *command = command_names[args->command];
    const size_t length = strcspn(word, "=");
    for (const option *o = options; o < options + SM_COUNT(options); o++) {
        if (strlen(o->name) != length || strncmp(word, o->name, length) != 0) continue;
        if (!(o->commands >> args->command & 1)) break;
        if (o->flag) {
            *o->flag = true;
            return word[length] ? sm_fail(err, SM_INVALID, "%s takes no value", o->name) : SM_OK;
        }
        *o->value = word[length] ? word + length + 1 : *++*next;
        if (*o->value && **o->value) return SM_OK;
        return sm_fail(err, SM_INVALID, "%s needs a value", o->name);
    }
    return sm_fail(err, SM_INVALID, "%s has no option %s%s", command, word,
                   args->command == SM_COMMAND_RUN ? instead_of(word, length) : "");
}

/* A word with `=` in it sets a key, unless it can only be meant as the job file. */
static bool is_setting(const sm_arguments *args, const char *word)
{
    if (word[strcspn(word, "=/")] != '=') return false;
    return args->path || !sm_path_exists(word);
}

static sm_status take_word(const char *word, sm_arguments *args, sm_error *err)
{
    if (args->command == SM_COMMAND_INFO) {
        args->patterns[args->pattern_count++] = word;
        return SM_OK;
    }
    if (is_setting(args, word)) {
        args->settings[args->setting_count++] = word;
        return word[0] == '=' ? sm_fail(err, SM_INVALID, "%s has no key before its =", word)
                              : SM_OK;
    }
    if (args->path)
        return sm_fail(err, SM_INVALID, "%s takes one job file, but got both %s and %s",
                       command_names[args->command], args->path, word);
    args->path = word;
    return SM_OK;
}

static sm_status parse_ranks(const char *text, int *ranks, sm_error *err)
{
    char *end;
    const long number = strtol(text, &end, 10);
    if (*end || number < 1 || number > MAX_RANKS)
        return sm_fail(err, SM_INVALID, "--ranks needs a number from 1 to %d, not %s", MAX_RANKS,
                       text);
    *ranks = (int)number;
    return SM_OK;
}

static sm_status parse_words(char **words, sm_arguments *args, sm_error *err)
{
    const char *ranks = "1";
    bool options_ended = false;
    for (char **next = words; *next; next++) {
        if (options_ended || **next != '-' || !(*next)[1])
            SM_TRY(take_word(*next, args, err));
        else if (strcmp(*next, "--") == 0)
            options_ended = true;
        else
            SM_TRY(take_option(&next, args, &ranks, err));
    }
    if (args->command == SM_COMMAND_SESSION)
        return *words ? sm_fail(err, SM_INVALID, "session takes no arguments") : SM_OK;
    if (args->path || args->setting_count || args->pattern_count)
        return parse_ranks(ranks, &args->ranks, err);
    if (args->command == SM_COMMAND_INFO)
        return sm_fail(err, SM_INVALID, "info needs the path of a file or store");
    return sm_fail(err, SM_INVALID, "%s needs a job file, or KEY=VALUE settings",
                   command_names[args->command]);
}

static bool has_option(char **words, const char *name)
{
    for (; *words && strcmp(*words, "--") != 0; words++)
        if (strcmp(*words, name) == 0) return true;
    return false;
}

sm_status sm_arguments_parse(int argc, char **argv, sm_arena *arena, sm_arguments *args,
                             sm_error *err)
{
    *args = (sm_arguments){0};
    if (argc < 2) return sm_fail(err, SM_INVALID, "no command was given; see slabmill --help");
    const bool help_first = strcmp(argv[1], "help") == 0;
    args->command = command_named(help_first && argc > 2 ? argv[2] : argv[1]);
    args->help = help_first || has_option(argv + 1, "--help") || has_option(argv + 1, "-h");
    args->version = strcmp(argv[1], "version") == 0 || has_option(argv + 1, "--version");
    if (args->help || args->version) return SM_OK;
    if (args->command == SM_COMMAND_NONE)
        return sm_fail(err, SM_INVALID,
                       "unknown command %s; the first word must be run, verify, plan or info, "
                       "see slabmill --help",
                       argv[1]);

    SM_TRY(SM_NEW(arena, args->settings, (uint64_t)argc, err));
    SM_TRY(SM_NEW(arena, args->patterns, (uint64_t)argc, err));
    const sm_status rc = parse_words(argv + 2, args, err);
    if (rc != SM_OK) sm_error_append(err, "; see slabmill %s --help", argv[1]);
    return rc;
}

static sm_status apply_setting(sm_job *job, const char *setting, sm_error *err)
{
    const size_t length = strcspn(setting, "=");
    char *key = strndup(setting, length);
    if (!key) return sm_fail_memory(err);
    const sm_status rc = sm_job_set(job, key, setting + length + 1, err);
    free(key);
    return rc;
}

/* The shell turns files=rec_{1,2}.h5 into two settings, of which the first would be lost unseen. */
static void warn_of_braces(const sm_arguments *args)
{
    for (size_t i = 1; i < args->setting_count; i++) {
        const int length = (int)strcspn(args->settings[i], "=");
        if (strncmp(args->settings[i - 1], args->settings[i], (size_t)length + 1) != 0) continue;
        char text[512];
        snprintf(text, sizeof text,
                 "%.*s is set more than once, and only the last value counts; if you typed "
                 "braces, put the setting in quotes, and write a list as [a, b]",
                 length, args->settings[i]);
        sm_console_say("warning: ", text);
        return;
    }
}

static sm_status load_standard_input(sm_job **job, sm_error *err)
{
    char *text = calloc(SM_JOB_MAX_BYTES + 2, 1); /* one byte too many has it refused */
    if (!text) return sm_fail_memory(err);
    const size_t bytes = fread(text, 1, SM_JOB_MAX_BYTES + 1, stdin);
    const sm_status rc =
        ferror(stdin) ? sm_as_invalid(sm_fail_errno(err, "cannot read standard input"), err)
        : bytes == 0
            ? sm_fail(err, SM_INVALID, "standard input is empty, and - means the job in it")
        : strlen(text) < bytes
            ? sm_fail(err, SM_INVALID, "standard input is not UTF-8 text, as a job must be")
            : sm_job_parse(text, job, err);
    free(text);
    return rc;
}

sm_status sm_arguments_load_job(const sm_arguments *args, sm_job **job, sm_error *err)
{
    *job = NULL;
    warn_of_braces(args);
    SM_TRY(!args->path                    ? sm_job_parse("", job, err)
           : strcmp(args->path, "-") == 0 ? load_standard_input(job, err)
                                          : sm_job_load(args->path, job, err));
    for (size_t i = 0; i < args->setting_count; i++)
        SM_TRY(apply_setting(*job, args->settings[i], err));
    return args->overwrite ? sm_job_set(*job, "output.overwrite", "true", err) : SM_OK;
}
