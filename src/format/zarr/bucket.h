/* A Zarr output in S3. Every call is local.
 *
 * Its metadata, coordinates and text are staged on a disk like any output's. Chunks are uploaded as
 * they are made: those of a new array to their place, where no reader sees them before the metadata
 * comes, and those of a replacement to the store's SM_BUCKET_AREA, from which publishing copies
 * them. A folder of such chunks holds a *claim*, which says whose they are and that they may be
 * removed. */
#pragma once

#include "base/file.h"
#include "format/sink.h"

#define SM_BUCKET_AREA ".slabmill"

/* Whether there is a store at the address, or what else lies in the way of one. */
sm_status sm_zarr_bucket_inspect(const char *address, sm_format *format, sm_error *err);

/* As in sm_sink_ops. */
sm_status sm_zarr_bucket_probe(const char *address, sm_format format, const char *name,
                               sm_place *place, sm_error *err);
sm_status sm_zarr_bucket_publish(const sm_output *output, const sm_staged_array *arrays,
                                 size_t count, sm_error *err);

/* Readies the folder for the chunks of an array that is staged, keeping an interrupted run's. */
sm_status sm_zarr_bucket_claim(const sm_output *output, const sm_target *target, sm_error *err);

/* The folder that was readied. */
sm_status sm_zarr_bucket_folder(const sm_output *output, const char *name, sm_path *folder,
                                sm_error *err);

/* Sets a bit, in C order, for each file of the array that is in that folder. */
sm_status sm_zarr_bucket_find_files(const char *folder, const sm_target *target, sm_bytes *bits,
                                    sm_error *err);

/* Removes the chunks of an output that is given up. */
sm_status sm_zarr_bucket_discard(const sm_output *output, sm_error *err);
