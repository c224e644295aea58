"""Weighted least squares for many small problems at once.

Epochs are the last axis here, so that numpy's inner loops run along the long axis and not the short ones.
In the subscripts, k and j are unknowns, n is a reading and e is an epoch.
"""

import numpy as np

from .._arrays import Array
from .._linear import EPSILON

WORST_CONDITION = 1e10
"""An observation matrix that magnifies rounding more than this is taken to fix nothing."""


class Fit:
    """A QR factorisation of each epoch's weighted matrix, (k, n, epochs). A reading of weight 0 takes no part.

    Epochs that are not `valid` get finite numbers that mean nothing.
    """

    def __init__(self, observation: Array, weights: Array) -> None:
        basis = np.multiply(observation, weights, order="C")
        n_unknowns, _, n_epochs = basis.shape
        scale = abs(basis).max(axis=1)  # so that the verdict does not depend on the unknowns' units
        scale[scale == 0] = 1
        basis /= scale[:, None]

        # Gram-Schmidt. The same steps, applied to the identity, give the inverse of the triangular factor.
        inverse = np.repeat(np.eye(n_unknowns)[..., None], n_epochs, axis=2)
        valid = np.ones(n_epochs, bool)
        for k, column in enumerate(basis):
            for _ in range(2 if k else 0):  # the second pass removes the rounding of the first
                overlap = np.einsum("jne,ne->je", basis[:k], column)
                column -= np.einsum("jne,je->ne", basis[:k], overlap)
                inverse[k] -= np.einsum("jke,je->ke", inverse[:k], overlap)
            length = np.sqrt(np.einsum("ne,ne->e", column, column))
            valid &= length * WORST_CONDITION > abs(inverse[k]).max(axis=0)
            length[~valid] = np.inf
            column /= length
            inverse[k] /= length

        self.weights, self.basis, self.inverse, self.valid = weights, basis, inverse / scale, valid
        self.spare = np.where(valid, np.count_nonzero(weights, axis=0) - n_unknowns, 0)
        self.rounding = 100 * EPSILON * np.maximum(abs(inverse).max(axis=(0, 1)), 1)

    def solve(self, readings: Array) -> tuple[Array, Array]:
        """The estimate (k, epochs), and the residuals (n, epochs) in units of each reading's sd."""
        residuals, total = readings * self.weights, np.zeros(self.inverse.shape[1:])
        for _ in range(2):
            overlap = np.einsum("jne,ne->je", self.basis, residuals)
            residuals -= np.einsum("jne,je->ne", self.basis, overlap)
            total += overlap
        return np.einsum("jke,je->ke", self.inverse, total), residuals

    def cov(self) -> Array:
        """The covariance of the estimate, (k, k, epochs)."""
        return np.sum(self.inverse[:, :, None] * self.inverse[:, None], axis=0)

    def gain(self) -> Array:
        """How far each unknown moves when one reading moves by its sd, (k, n, epochs)."""
        return np.asarray(np.einsum("jke,jne->kne", self.inverse, self.basis))

    def redundancy(self) -> Array:
        """The share of a bias that stays in the reading's own residual, (n, epochs). 0 if nothing checks it."""
        absorbed = np.einsum("jne,jne->ne", self.basis, self.basis)
        left = 1 - absorbed
        # Near 0 that subtraction loses its digits. S = Id − GK is a projection: Sᵢᵢ(1 − Sᵢᵢ) = Σ Sᵢⱼ² over j ≠ i.
        reading, epoch = np.nonzero(left < 1e-3)
        row = sum(column[:, epoch] * column[reading, epoch] for column in self.basis) + np.zeros((len(left), 1))
        row[reading, np.arange(len(reading))] = 0
        left[reading, epoch] = np.sum(row**2, axis=0) / absorbed[reading, epoch]
        return np.where((self.weights > 0) & (self.spare > 0) & (left > self.rounding**2), left, 0)
