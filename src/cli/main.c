#include "cli/commands.h"
#include "cli/console.h"
#include "cli/launcher.h"
#include "cli/session/session.h"

static sm_status compose_answer(const sm_arguments *args, sm_text *out, sm_error *err)
{
    if (args->help)
        sm_command_help(args->command, out);
    else if (args->version)
        sm_command_version(out);
    else if (args->command == SM_COMMAND_PLAN)
        return sm_command_plan(args, out, err);
    else if (args->command == SM_COMMAND_SESSION)
        return sm_command_session(err);
    else
        return sm_command_info(args, out, err);
    return SM_OK;
}

/* The commands that need no MPI. Under a launcher, the first process answers for all. */
static sm_status answer(const sm_arguments *args, sm_status parsed, sm_error *err)
{
    if (parsed != SM_OK) return sm_launcher_refuse(err);
    if (sm_launcher_rank() != 0) return SM_OK;
    sm_text out = {0};
    sm_status rc = compose_answer(args, &out, err);
    if (rc == SM_OK) rc = sm_console_answer(&out, err);
    if (rc != SM_OK) sm_console_say("error: ", err->message);
    sm_text_free(&out);
    return rc;
}

int main(int argc, char **argv)
{
    sm_arena arena = {0};
    sm_arguments args;
    sm_error err = {0};
    sm_status rc = sm_arguments_parse(argc, argv, &arena, &args, &err);
    const bool runs = args.command == SM_COMMAND_RUN || args.command == SM_COMMAND_VERIFY;
    if (runs && !args.help && !args.version)
        rc = sm_command_run(&args, rc, &err);
    else
        rc = answer(&args, rc, &err);
    sm_arena_free(&arena);
    return (int)rc;
}
