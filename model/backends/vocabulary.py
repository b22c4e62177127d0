"""The memory order of the matrix that scores every token of the vocabulary."""

from torch import Tensor


def store_column_major(matrix: Tensor) -> None:
    """Store [vocab, d_model] column by column, in place. The values and shape stay the same.

    Every step multiplies one vector by it, which torch does up to twice as fast in this order.
    """
    matrix.data = matrix.data.T.contiguous().T
