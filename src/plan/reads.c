#include "plan/reads.h"

#include "base/checked.h"
#include "format/spans.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In nanoseconds. Only their proportions matter. */
#define PER_BYTE 0.4
#define PER_DECODED_BYTE 1.2
#define PER_COPIED_BYTE 0.12
#define PER_SCATTERED_VALUE 4.0 /* that lists on several axes place by itself */
#define PER_READ 1500.0
#define PER_FETCH 15000.0
#define PER_OPEN 80000.0 /* of an array; its file takes twice as much */

enum { SAMPLED_CUTS = 12, SAMPLED_ENTRIES = 32 };

/* Whether a list begins by going through chunks in order, as a slice does. */
static bool rises_across(const sm_pick *pick, uint64_t chunk)
{
    for (uint64_t i = 1; i < sm_min(pick->count, SAMPLED_ENTRIES); i++)
        if (sm_pick_at(pick, i) < sm_pick_at(pick, i - 1)) return false;
    return sm_pick_at(pick, 0) / chunk != sm_pick_at(pick, pick->count - 1) / chunk;
}

static void find_periods(const sm_piece *piece, uint64_t *period)
{
    for (int a = 0; a < piece->box.ndim; a++) period[a] = piece->box.count[a];
    for (int s = 0; s < piece->origin.info.ndim && piece->origin.info.layout != SM_LAYOUT_FLAT;
         s++) {
        const int a = piece->view_axis[s];
        const sm_pick *pick = &piece->picks[s];
        const uint64_t chunk = piece->origin.info.chunk[s];
        if (a < 0 || (pick->list && !rises_across(pick, chunk))) continue;
        period[a] =
            sm_min(period[a], pick->list ? chunk : sm_ceil_div(chunk, (uint64_t)llabs(pick->step)));
    }
}

/* Those that hold for most of the view. */
static void choose_periods(sm_reads *reads)
{
    uint64_t periods[SM_SAMPLED_PIECES][SM_MAX_DIMS] = {{0}};
    const sm_sample *sample = &reads->sample;
    for (int i = 0; i < sample->count; i++) find_periods(&sample->pieces[i], periods[i]);
    int most_parts = 0;
    for (int i = 0; i < sample->count; i++) {
        int parts = 0;
        for (int j = 0; j < sample->count; j++)
            if (memcmp(periods[i], periods[j], sizeof *periods) == 0) parts += sample->parts[j];
        if (parts > most_parts) memcpy(reads->period, periods[i], sizeof *periods);
        if (parts > most_parts) most_parts = parts;
    }
}

sm_status sm_reads_sample(const sm_view *view, const sm_view_traits *traits, sm_arena *arena,
                          sm_reads *reads, sm_error *err)
{
    *reads = (sm_reads){.box = sm_view_box(view),
                        .traits = *traits,
                        .file_axis = view->file_axis,
                        .dataset_axis = sm_dataset_axis(view)};
    SM_TRY(sm_sample_view(view, arena, &reads->sample, err));
    choose_periods(reads);
    return SM_OK;
}

/* How tiles cut a piece along one axis of the view. */
typedef struct {
    double tiles;
    double chunks, splits; /* the chunks touched, and how often one is touched again */
    double listed;         /* of a list: the chunks that one tile touches */
} crossing;

/* At most those between its lowest and its highest position, which some entries of a list show. */
static double chunks_touched(const sm_pick *pick, uint64_t chunk)
{
    uint64_t low = sm_pick_at(pick, pick->count - 1), high = low;
    const uint64_t step = pick->list ? sm_ceil_div(pick->count, SAMPLED_ENTRIES) : pick->count;
    for (uint64_t i = 0; i < pick->count; i += step) {
        low = sm_min(low, sm_pick_at(pick, i));
        high = sm_max(high, sm_pick_at(pick, i));
    }
    return (double)sm_min(pick->count, high / chunk - low / chunk + 1);
}

bool sm_reads_list_spans_chunks(const sm_reads *reads)
{
    for (int i = 0; i < reads->sample.count; i++) {
        const sm_piece *piece = &reads->sample.pieces[i];
        const sm_array_info *info = &piece->origin.info;
        for (int s = 0; s < info->ndim && info->layout != SM_LAYOUT_FLAT; s++)
            if (piece->picks[s].list && chunks_touched(&piece->picks[s], info->chunk[s]) > 1)
                return true;
    }
    return false;
}

/* Each tile of a shuffled list touches chunks all along the axis; those of a sorted one do not. */
static void cross_list(crossing *c, const sm_pick *pick, uint64_t chunk, uint64_t tile)
{
    const uint64_t length = sm_min(tile, pick->count), tiles = sm_ceil_div(pick->count, length),
                   tried = sm_min(tiles, SAMPLED_CUTS);
    double sum = 0;
    for (uint64_t i = 0; i < tried; i++) {
        const uint64_t first = tiles * i / tried * length;
        const sm_pick part = sm_pick_part(pick, first, sm_min(length, pick->count - first));
        const double touched = chunks_touched(&part, chunk);
        c->listed = fmax(c->listed, touched);
        sum += touched;
    }
    c->chunks = fmax(c->chunks, c->listed);
    c->splits = fmax(0, sum * c->tiles / (double)tried - c->chunks);
}

static void cross_chunks(crossing *c, const sm_piece *piece, int s, uint64_t tile)
{
    const sm_pick *pick = &piece->picks[s];
    const uint64_t chunk = piece->origin.info.chunk[s],
                   start = piece->box.start[piece->view_axis[s]];
    const uint64_t cuts = (uint64_t)c->tiles - 1, tried = sm_min(cuts, SAMPLED_CUTS);
    c->chunks = chunks_touched(pick, chunk);
    if (pick->list) {
        cross_list(c, pick, chunk, tile);
        return;
    }
    uint64_t inside = 0;
    for (uint64_t i = 1; i <= tried; i++) {
        const uint64_t at = (start / tile + i) * tile - start;
        inside += sm_pick_at(pick, at - 1) / chunk == sm_pick_at(pick, at) / chunk;
    }
    /* Tiles shorter than a chunk must split it at least this often. */
    c->splits =
        fmax(tried ? (double)cuts * (double)inside / (double)tried : 0, c->tiles - c->chunks);
}

static sm_read_cost flat_cost(const sm_piece *piece, const uint64_t *tile)
{
    const sm_array_info *info = &piece->origin.info;
    sm_pick picks[SM_MAX_DIMS];
    sm_flat flat;
    sm_flat_of(info, &flat);
    double parts = 1;
    for (int s = 0; s < info->ndim; s++) {
        const int a = piece->view_axis[s], at = info->fortran ? info->ndim - 1 - s : s;
        const uint64_t count = piece->picks[s].count;
        picks[at] = sm_pick_part(&piece->picks[s], 0, a < 0 ? 1 : sm_min(tile[a], count));
        parts *= (double)count / (double)picks[at].count;
    }
    const sm_spans spans = sm_spans_of(&flat, picks);
    const double bytes = parts * (double)spans.bytes;
    return (sm_read_cost){bytes * PER_BYTE + parts * (double)spans.reads * PER_READ,
                          piece->origin.path ? bytes : 0, 1};
}

/* The cache saves the splits on an axis if it holds all that is read between two tiles that are
 * neighbours on it. Gives the slots needed, and clears the splits that they save. */
static uint64_t use_cache(const sm_reads *reads, const sm_piece *piece, const uint64_t *tile,
                          uint64_t most_slots, crossing *axes)
{
    double along[SM_MAX_DIMS] = {0}, in_tile[SM_MAX_DIMS] = {0}, needed = 1;
    for (int a = 0; a < reads->box.ndim; a++) {
        const double count = (double)piece->box.count[a];
        along[a] = ceil(axes[a].chunks * (double)reads->box.count[a] / count);
        in_tile[a] = ceil(axes[a].chunks * (double)tile[a] / count) +
                     (axes[a].splits > 0 && reads->period[a] % tile[a]);
        needed *= in_tile[a] = fmin(fmax(in_tile[a], axes[a].listed), along[a]);
    }
    /* Along the fastest axis, a tile that straddles two chunks is the last to need the first. */
    int fastest = reads->box.ndim - 1;
    while (fastest > 0 && along[fastest] == 1 && axes[fastest].splits == 0) fastest--;
    if (needed == 2 && in_tile[fastest] == 2 && axes[fastest].listed == 0)
        needed = in_tile[fastest] = 1;

    uint64_t slots = 1;
    for (int a = reads->box.ndim - 1; a >= 0 && needed <= (double)most_slots; a--) {
        if (axes[a].splits > 0) slots = (uint64_t)ceil(needed);
        axes[a].splits = 0;
        needed *= along[a] / in_tile[a];
    }
    return slots;
}

static double fetches(int ndim, const crossing *axes)
{
    double count = 1;
    for (int a = 0; a < ndim; a++) count *= axes[a].chunks + axes[a].splits;
    return count;
}

/* Whether a chunk is one unbroken run of the tile, so that it can be decoded in place. */
static bool lands_directly(const sm_reads *reads, const uint64_t *tile)
{
    int a = 0;
    while (a < reads->box.ndim - 1 && reads->period[a] == 1) a++;
    bool direct = reads->box.ndim == 0 || tile[a] % reads->period[a] == 0;
    while (++a < reads->box.ndim) direct &= tile[a] == reads->period[a];
    return direct;
}

/* `share` is the piece's part of the view. */
static sm_read_cost chunked_cost(const sm_reads *reads, const sm_piece *piece, const uint64_t *tile,
                                 uint64_t most_slots, double ranks, double share, crossing *axes)
{
    const sm_array_info *info = &piece->origin.info;
    for (int s = 0; s < info->ndim; s++)
        if (piece->view_axis[s] >= 0)
            cross_chunks(&axes[piece->view_axis[s]], piece, s, tile[piece->view_axis[s]]);
    sm_read_cost cost = {.slots = 1};
    const double visits = fetches(reads->box.ndim, axes);
    double count = visits;
    if (info->layout == SM_LAYOUT_PARTIAL) {
        cost.bytes = (double)(sm_box_volume(&piece->box) * sm_type_bytes(info->type));
    } else {
        /* Every further rank begins with an empty cache. */
        cost.slots = use_cache(reads, piece, tile, most_slots, axes);
        count =
            fmin(count, fetches(reads->box.ndim, axes) + (ranks - 1) * share * (double)cost.slots);
        cost.bytes =
            count * (double)(sm_product(info->ndim, info->chunk) * sm_type_bytes(info->type));
    }
    cost.work = cost.bytes * (info->compressed ? PER_DECODED_BYTE : PER_BYTE) + visits * PER_FETCH;
    if (!lands_directly(reads, tile)) cost.work += cost.bytes * PER_COPIED_BYTE;
    return cost;
}

static sm_read_cost piece_cost(const sm_reads *reads, const sm_piece *piece, const uint64_t *tile,
                               uint64_t most_slots, double ranks)
{
    crossing axes[SM_MAX_DIMS] = {{0}};
    double visits = 1;
    for (int a = 0; a < reads->box.ndim; a++) {
        const uint64_t start = piece->box.start[a];
        const uint64_t tiles = (start + piece->box.count[a] - 1) / tile[a] - start / tile[a] + 1;
        axes[a] = (crossing){.tiles = (double)tiles, .chunks = 1};
        visits *= axes[a].tiles;
    }
    if (piece->origin.info.layout == SM_LAYOUT_FLAT) {
        sm_read_cost cost = flat_cost(piece, tile);
        cost.work += visits * 4 * PER_READ;
        return cost;
    }
    const double share = (double)sm_box_volume(&piece->box) / (double)sm_box_volume(&reads->box);
    sm_read_cost cost = chunked_cost(reads, piece, tile, most_slots, ranks, share, axes);

    /* A file stays open from tile to tile only if no others come between. */
    bool stays_open =
        reads->file_axis < 0 || tile[reads->file_axis] <= 2 * piece->box.count[reads->file_axis];
    for (int a = 0; a < reads->file_axis; a++) stays_open &= axes[a].tiles == 1;
    const double sharing = reads->dataset_axis < 0 ? 1 : (double)tile[reads->dataset_axis];
    cost.work += (stays_open ? 1 : visits) * PER_OPEN * (1 + 2 / sharing);
    return cost;
}

static double scattering_work(const sm_piece *piece)
{
    int lists = 0;
    for (int s = 0; s < piece->origin.info.ndim; s++) lists += piece->picks[s].list != NULL;
    return lists > 1 ? (double)sm_box_volume(&piece->box) * PER_SCATTERED_VALUE : 0;
}

sm_read_cost sm_reads_cost(const sm_reads *reads, const uint64_t *tile, uint64_t most_slots,
                           uint64_t ranks)
{
    sm_read_cost sum = {.slots = 1};
    for (int i = 0; i < reads->sample.count; i++) {
        const sm_piece *piece = &reads->sample.pieces[i];
        const sm_read_cost cost = piece_cost(reads, piece, tile, most_slots, (double)ranks);
        const double scale = (double)sm_box_volume(&reads->box) /
                             (double)sm_box_volume(&piece->box) * reads->sample.parts[i] /
                             SM_SAMPLED_PIECES;
        sum = (sm_read_cost){sum.work + (cost.work + scattering_work(piece)) * scale,
                             sum.bytes + cost.bytes * scale, sm_max(sum.slots, cost.slots)};
    }
    return sum;
}
