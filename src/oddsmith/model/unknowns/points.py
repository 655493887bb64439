"""Points and weights for a mean over a Beta, or over standard normal scores."""

from functools import cache
from math import ceil, log2

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal
from scipy.special import eval_legendre, ndtri, roots_jacobi, softmax
from scipy.stats import qmc

from oddsmith import limits
from oddsmith.arrays import Floats
from oddsmith.errors import TooLarge
from oddsmith.model.unknowns.laws import ScaledBeta

PER_PANEL = 8  # Gauss-Legendre points
LEGENDRE = np.polynomial.legendre.leggauss(PER_PANEL)
_END = 1 - 1e-7  # just inside a panel, so as to be on its own side of a jump at its edge
_BITS = 30  # of a Sobol point


def gauss_jacobi(beta: ScaledBeta, count: int) -> tuple[Floats, Floats]:
    """Exact for polynomials below degree 2 * count (Golub and Welsch 1969).

    SciPy's own rule overflows for large counts. The weights are Christoffel's, which keep their
    digits however small they are.
    """
    a, b, k = beta.a, beta.b, np.arange(1, count)
    # The recurrence's coefficients, as products of the Beta's canonical moments.
    odd = (a + np.arange(count)) / (a + b + 2 * np.arange(count))
    even = k / (a + b + 2 * k - 1)
    rises = odd * np.append(1, (a + b + k - 1) / (a + b + 2 * k - 1))
    falls = even * (b + k - 1) / (a + b + 2 * k - 2)
    centres, links = rises + np.append(0, falls), np.sqrt(rises[:-1] * falls)
    points = eigvalsh_tridiagonal(centres, links).clip(0, 1)
    before, now, squares = np.zeros(count), np.ones(count), np.ones(count)
    with np.errstate(all="ignore"):
        for centre, last, link in zip(centres, np.append(0, links), links):
            before, now = now, ((points - centre) * now - last * before) / link
            squares += now**2
    weights = np.nan_to_num(1 / squares)
    return beta.low + beta.width * points, weights / weights.sum()


def panels(edges: Floats, lobatto: bool = False) -> tuple[Floats, Floats]:
    """Scores in each panel between the edges, and the widths that they stand for."""
    halves, (points, weights) = np.diff(edges)[:, None] / 2, _lobatto() if lobatto else LEGENDRE
    return (edges[:-1, None] + halves * (1 + points)).ravel(), (halves * weights).ravel()


@cache
def _lobatto() -> tuple[Floats, Floats]:
    """Gauss-Lobatto, of the same degree as `LEGENDRE`, with a point on each side of each of its.

    Wherever a jump lies, the two therefore put weights below it that differ by about the most that
    either can be wrong (the Chebyshev-Markov-Stieltjes inequalities: Szego 1939, 3.41).
    """
    points = np.array([-1, *roots_jacobi(PER_PANEL - 1, 1, 1)[0], 1])
    weights = 2 / (PER_PANEL * (PER_PANEL + 1) * eval_legendre(PER_PANEL, points) ** 2)
    return points.clip(-_END, _END), weights


def sobol(dimensions: int, count: int, seed: int, scramble: int) -> Floats:
    """Scores, with a line for each dimension. Each scramble is an independent estimate."""
    if dimensions > limits.UNKNOWNS:
        message = f"{dimensions:,} numbers are unknown, and the limit is {limits.UNKNOWNS:,}"
        raise TooLarge(message, help="ask about fewer nodes, or use the means with --plug-in")
    random = np.random.default_rng([seed, scramble])
    shares = qmc.Sobol(dimensions, bits=_BITS, rng=random).random_base2(ceil(log2(count)))
    return np.asarray(ndtri(shares[:count].T + 0.5 / 2**_BITS))


@cache
def scattered(dimensions: int, count: int) -> tuple[Floats, Floats]:
    """Scores that reach far into the tails, and the chance that each stands for."""
    even = sobol(dimensions, count, 0, 0)
    scores = even * (1 + 1.5 / dimensions**0.5)
    return scores, softmax((even**2 - scores**2).sum(axis=0) / 2)
