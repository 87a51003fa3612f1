"""A hex cartogram that preserves the adjacency and relative direction of neighbouring areas.

Points are complex numbers, and hexes are one unit apart.
"""

from typing import NamedTuple

import numpy as np
import shapely
from scipy import sparse, spatial
from scipy.sparse import csgraph, linalg

SECOND_AXIS = np.exp(1j * np.pi / 3)
"""The grid's second axis. The first is 1."""
NEIGHBOUR_OFFSETS = np.array([(1, 0), (0, 1), (-1, 1), (-1, 0), (0, -1), (1, -1)])
NONADJACENT_WEIGHT = 0.3
"""The weight of a link between areas that do not touch."""
MIN_SEPARATION, INERTIA = 1.12, 30
"""The range of the repulsion between points, and the damping of the springs."""
MAX_ITERATIONS, INITIAL_TEMPERATURE, DISPLACEMENT_WEIGHT = 2_000, 1.5, 0.25
"""For simulated annealing. The last is the cost of squared distance from the initial cell."""
UNASSIGNED_COST = 1e6
"""The cost of an unassigned point, on a scale where a distance of one hex costs 1,000."""
MIN_DIRECTION_COSINE = np.cos(np.pi / 4)
"""A link that is rotated by more than this angle incurs a fixed penalty."""


class NeighbourLinks(NamedTuple):
    """Directed pairs of areas. `offset` is the ideal position of `target` relative to `source`."""

    source: np.ndarray
    target: np.ndarray
    offset: np.ndarray
    weight: np.ndarray


def compute_hex_layout(shapes: np.ndarray) -> np.ndarray:
    """Return the centre of a pointy-topped hex for each of `shapes`, shape (areas, 2)."""
    if len(shapes) == 1:
        return np.zeros((1, 2))
    rng = np.random.default_rng(0)
    links = _build_links(shapes, rng)
    points = _relax_springs(links, len(shapes))
    return _to_coordinates(_anneal_cells(_assign_cells(points), links, rng) @ [1, SECOND_AXIS])


def _build_links(shapes: np.ndarray, rng: np.random.Generator) -> NeighbourLinks:
    """Link areas that touch with weight 1, and other Delaunay neighbours with a smaller weight."""
    count, widths = len(shapes), np.sqrt(shapely.area(shapes))
    rms_width = np.sqrt(np.mean(widths**2))
    centres = shapely.get_coordinates(shapely.centroid(shapes)) / rms_width
    centres += rng.normal(0, 1e-6, centres.shape)
    simplified = shapely.simplify(shapes, widths / 100)
    touching = shapely.STRtree(simplified).query(simplified, "dwithin", widths / 50).T
    triangles = spatial.Delaunay(centres).simplices if count > 2 else np.array([[0, 1, 1]])
    delaunay_pairs = triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    pairs = np.vstack([touching, touching[:, ::-1], delaunay_pairs, delaunay_pairs[:, ::-1]])
    pairs, first = np.unique(pairs, axis=0, return_index=True)
    distinct = pairs[:, 0] != pairs[:, 1]
    (source, target), is_adjacent = pairs[distinct].T, first[distinct] < 2 * len(touching)
    displacement = (centres[target] - centres[source]) @ [1, 1j]
    # Distances are damped, or far islands would shrink the map.
    length = np.where(is_adjacent, 1, (np.abs(displacement) ** 0.85).clip(1.6))
    return NeighbourLinks(
        source,
        target,
        length * displacement / np.abs(displacement),
        np.where(is_adjacent, 1, NONADJACENT_WEIGHT / length),
    )


def _relax_springs(links: NeighbourLinks, count: int) -> np.ndarray:
    """Treat the links as springs, and push apart the points that overlap."""
    springs = sparse.csr_array((links.weight, (links.source, links.target)), shape=(count, count))
    stiffness = csgraph.laplacian(springs)
    force = np.zeros(count, complex)
    np.add.at(force, links.target, links.weight * links.offset)

    def factorize_system(inertia: float) -> linalg.SuperLU:
        system = stiffness + inertia * sparse.eye_array(count)
        return linalg.splu(sparse.csc_array(system, dtype=complex))

    points, solver = factorize_system(1e-6).solve(force), factorize_system(INERTIA)
    for _ in range(200):
        source, target = (
            spatial.KDTree(_to_coordinates(points))
            .query_pairs(MIN_SEPARATION, output_type="ndarray")
            .T
        )
        gap = points[source] - points[target]
        repulsion = (MIN_SEPARATION * np.exp(1j * np.angle(gap)) - gap) / 3
        np.add.at(points, source, repulsion)
        np.add.at(points, target, -repulsion)
        points = solver.solve(force + INERTIA * points)
    return points


def _assign_cells(points: np.ndarray) -> np.ndarray:
    """Match points to distinct nearby cells, scaling the points up until a full matching exists."""
    row = points.imag / SECOND_AXIS.imag
    window = np.mgrid[-3:4, -3:4].reshape(2, -1).T
    nearby = np.column_stack([points.real - row / 2, row]).round().astype(int)[:, None] + window
    cells, cell = np.unique(nearby.reshape(-1, 2), axis=0, return_inverse=True)
    area = np.repeat(np.arange(len(points)), len(window))
    cost = (1_000 * np.abs(points[area] - cells[cell] @ [1, SECOND_AXIS]) ** 2).round() + 1
    costs = sparse.csr_array((cost, (area, cell)))
    # Without a dummy cell for each point, SciPy can take minutes to find that no matching exists.
    with_dummy_cells = sparse.hstack(
        [costs, UNASSIGNED_COST * sparse.eye_array(len(points))], format="csr"
    )
    matches = csgraph.min_weight_full_bipartite_matching(with_dummy_cells)[1]
    return cells[matches] if (matches < len(cells)).all() else _assign_cells(1.15 * points)


def _anneal_cells(cells: np.ndarray, links: NeighbourLinks, rng: np.random.Generator) -> np.ndarray:
    """Run simulated annealing. Each iteration proposes swaps in disjoint pairs of adjacent cells."""
    initial, count = cells @ [1, SECOND_AXIS], len(cells)
    for temperature in np.linspace(INITIAL_TEMPERATURE, 0, min(MAX_ITERATIONS, 30 * count)):
        step = NEIGHBOUR_OFFSETS[rng.integers(6)]
        sites = cells - rng.integers(0, 3, 2)
        is_origin, is_destination = (~(site % 3).any(axis=1) for site in (sites, sites - step))
        moves = np.outer(is_origin.astype(int) - is_destination, step)
        swap = np.unique((cells - np.outer(is_destination, step)) @ [1, 1j], return_inverse=True)[1]
        current, proposed = cells @ [1, SECOND_AXIS], (cells + moves) @ [1, SECOND_AXIS]
        source, target, offset, weight = (
            column[(is_origin | is_destination)[links.source]] for column in links
        )
        is_same_swap = swap[source] == swap[target]
        proposed_cost = _compute_link_cost(
            np.where(is_same_swap, proposed[target], current[target]) - proposed[source], offset
        )
        change = (
            weight
            * (proposed_cost - _compute_link_cost(current[target] - current[source], offset))
            / (1 + is_same_swap)
        )
        drift = DISPLACEMENT_WEIGHT * (
            np.abs(proposed - initial) ** 2 - np.abs(current - initial) ** 2
        )
        cost = np.bincount(swap[source], change, count) + np.bincount(swap, drift, count)
        cells = cells + moves * (cost < temperature * rng.exponential(size=count))[swap, None]
    return cells


def _compute_link_cost(displacement: np.ndarray, target_offset: np.ndarray) -> np.ndarray:
    """Penalize rotation and stretch, with a step where each becomes visible."""
    cosine = (displacement / target_offset).real / np.abs(displacement / target_offset)
    stretch = np.abs(np.abs(displacement) - np.abs(target_offset))
    return (
        4 * (1 - cosine) + 1.5 * (cosine < MIN_DIRECTION_COSINE) + stretch + 0.7 * (stretch > 0.1)
    )


def _to_coordinates(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag])
