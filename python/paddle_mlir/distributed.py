"""Which of the processes that `mpiexec` started this one is. The names are Paddle's."""

from paddle_mlir.mpi.ranks import world


def get_rank() -> int:
    return ranks.rank if (ranks := world()) else 0


def get_world_size() -> int:
    return ranks.size if (ranks := world()) else 1
