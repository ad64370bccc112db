// rank.h: this process as one of a job that mpirun or srun has started.
#pragma once

// Readies the environment and the descriptors that MPI will need in the worker. Call it before any
// child starts. Returns the rank, or -1 unless the job has several.
int rank_join(void);
