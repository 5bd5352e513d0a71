/* Why a statistic that the job has named is no ordinary number. */
#include "exec/worker.h"

/* " of 'voltage'" for the first input that the node is made from, if that has a name. */
static sm_phrase show_source(const sm_node *node)
{
    sm_phrase source = {""};
    while (node->input_count) node = node->inputs[0];
    if (node->view && node->view->series->name && *node->view->series->name)
        sm_phrase_append(&source, " of '%.200s'", node->view->series->name);
    return source;
}

static void warn_of_divisor(sm_notes *notes, const sm_node *node, uint64_t why)
{
    if (why & SM_WHY_CONSTANT)
        sm_warn(notes, "%s: a constant row%s cannot be standardized, and becomes 0", node->message,
                show_source(node).text);
    if (why & SM_WHY_TOO_FEW)
        sm_warn(notes,
                "%s: there are too few values%s for ddof %g, so some deviations are not finite",
                node->message, show_source(node).text, node->statistic.ddof);
}

void sm_warn_of_statistic(sm_notes *notes, const sm_node *node, uint64_t why)
{
    const sm_statistic *statistic = &node->statistic;
    if (!why || !node->message) return;
    if (statistic->kind == SM_STATISTIC_DIVISOR) {
        warn_of_divisor(notes, node, why);
        return;
    }
    sm_phrase reasons = {""};
    if (why & SM_WHY_NOT_FINITE)
        sm_phrase_append(&reasons, "; %s",
                         statistic->skipna ? "some values are infinite"
                                           : "some values are missing or infinite (in statistics, "
                                             "'skipna: true' leaves out the missing)");
    if (why & SM_WHY_EMPTY)
        sm_phrase_append(&reasons, "; for some results, all values are missing");
    if (why & SM_WHY_CONSTANT) sm_phrase_append(&reasons, "; a constant row has no correlation");
    if (why & SM_WHY_TOO_FEW)
        sm_phrase_append(&reasons, "; there are too few observations for ddof %g",
                         statistic->kind == SM_STATISTIC_CORRCOEF ? 1 : statistic->ddof);
    sm_warn(notes, "%s: the statistic '%s'%s has NaN%s in it:%s", node->where, node->message,
            show_source(node).text, why & SM_WHY_TOO_FEW ? " or infinity" : "", reasons.text + 1);
}
