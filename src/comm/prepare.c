/* Settings that Open MPI reads from the environment as it starts. Other MPIs ignore them. */
#include "comm/comm.h"

#include <stdlib.h>

static bool is_one_node(void)
{
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    if (size) return sm_same_text(size, getenv("OMPI_COMM_WORLD_LOCAL_SIZE"));
    return !getenv("PMIX_RANK") && !getenv("PMI_RANK") && !getenv("SLURM_STEP_NUM_TASKS");
}

bool sm_mpi_io_is_prepared(void)
{
#ifdef OPEN_MPI
    return sm_same_text(getenv("OMPI_MCA_fbtl_posix_write_datasieving"), "0");
#else
    return true;
#endif
}

void sm_prepare_mpi(void)
{
    /* Before 4.1.7 and 5.0.6, OMPIO fills the gaps between a rank's pieces by reading and writing
     * them back without a lock, which loses other ranks' data. Before 4.1.5 the matching reads
     * miss data. */
    setenv("OMPI_MCA_fbtl_posix_write_datasieving", "0", 0);
    setenv("OMPI_MCA_fbtl_posix_read_datasieving", "0", 0);

    /* Each rank writes whole chunks, so gathering them on aggregators only costs memory and
     * copies, and the component that does so by default can hang. */
    setenv("OMPI_MCA_fcoll", "individual", 0);

    /* Shared file pointers are never used, and their other components leave files behind. */
    setenv("OMPI_MCA_sharedfp", "^lockedfile,individual", 0);

    /* Probing for network hardware takes most of MPI_Init, and one node needs none. */
    if (!is_one_node()) return;
    if (!getenv("OMPI_MCA_pml") && !getenv("OMPI_MCA_btl") && !getenv("OMPI_MCA_mtl")) {
        setenv("OMPI_MCA_pml", "ob1", 0);
        setenv("OMPI_MCA_btl", "^tcp,openib,ofi,uct,usnic", 0);
    }
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);

    /* All runs without a launcher have one job number, and so one session folder. The first to end
     * would remove it under another that is starting. */
    if (!getenv("OMPI_COMM_WORLD_SIZE")) setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
}
