import sys
import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from samples import quick
from scipy.spatial.distance import cdist

from fewlabel.arrays import distinct_rows
from fewlabel.errors import InputError
from fewlabel.graph import accelerator, neighbors, solve
from fewlabel.graph.knn import Graph
from fewlabel.graph.ranking import smallest


def cloud(rows, width, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, width)).astype(np.float32)


@given(rows=st.integers(1, 80), width=st.integers(1, 20), k=st.integers(1, 12))
def test_neighbours_equal_brute_force(rows, width, k):
    queries, points = cloud(30, width, 1), cloud(rows, width)
    found, squared = neighbors.nearest(queries, points, k), cdist(queries, points, "sqeuclidean")
    assert found.distances == pytest.approx(np.sort(squared)[:, :k], rel=1e-4)
    assert np.take_along_axis(squared, found.rows, 1) == pytest.approx(found.distances, rel=1e-4)


def test_approximate_neighbours_find_nearly_all_and_none_twice():
    x = np.tanh(cloud(8000, 6) @ cloud(6, 30, 1) / 2)
    for queries in (x, x[:500] + 0.1):
        rough, true = (
            search(queries, x, 10).rows for search in (neighbors.approximate, neighbors.exact)
        )
        assert (rough[:, :, None] == true[:, None]).any(2).mean() > 0.97
        assert (np.diff(np.sort(rough)) > 0).all()


@given(width=st.integers(1, 3000), k=st.integers(1, 12), levels=st.sampled_from([3, 10**6]))
def test_the_smallest_scores_are_found_among_ties_too(width, k, levels):
    scores, k = np.random.default_rng(width).integers(levels, size=(5, width)), min(k, width)
    columns = np.sort(smallest(scores, k))
    assert (np.sort(np.take_along_axis(scores, columns, 1)) == np.sort(scores)[:, :k]).all()
    assert (np.diff(columns) > 0).all()


@pytest.mark.parametrize("k", [1, 10, 200, 900])
def test_searching_every_cell_is_exact_despite_outliers_and_copies(k):
    x = np.vstack([cloud(600, 12) ** 3, np.ones((300, 12), np.float32)])
    found, true = neighbors.approximate(x, x, k, cells=100), neighbors.exact(x, x, k)
    np.testing.assert_allclose(found.distances, true.distances, rtol=1e-3, atol=1e-3)
    assert (np.diff(np.sort(found.rows)) > 0).all()


def test_the_search_in_pytorch_equals_that_in_numpy(monkeypatch):
    queries, points = cloud(100, 20, 1), cloud(6000, 20)
    monkeypatch.setattr(neighbors, "EXACT_PAIRS", 0)
    monkeypatch.setattr(accelerator, "SCORES_AT_ONCE", 1)
    monkeypatch.setattr(neighbors, "accelerator_for", lambda pairs, name: torch.device("cpu"))
    found = neighbors.nearest(queries, points, 7, "auto")
    assert (found.rows == neighbors.exact(queries, points, 7).rows).all()


def test_a_gpu_is_taken_only_where_there_is_one_and_work_enough(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(accelerator, "_may_have_gpu", lambda: False)
        patch.setitem(sys.modules, "fewlabel.runtime.devices", None)  # Importing it would raise.
        assert accelerator.accelerator_for(10**11, "auto") is None
    monkeypatch.setattr(accelerator, "_may_have_gpu", lambda: True)
    monkeypatch.setattr("fewlabel.runtime.devices.find_device", lambda name: torch.device("cuda"))
    cases = [(10**9, "auto"), (10**9, "cuda"), (10**11, "auto"), (10**11, "cpu"), (10**13, "cuda")]
    taken = [accelerator.accelerator_for(*case) is not None for case in cases]
    assert taken == [False, True, True, False, False]


def test_a_graph_that_cannot_fit_is_refused_with_what_to_change(monkeypatch):
    monkeypatch.setattr("fewlabel.runtime.memory.free_memory", lambda: 8 * 10**9)
    x, y = cloud(50_000, 2), np.r_[0, 1, np.full(49_998, -1)]
    with pytest.raises(InputError, match=r"49,000 neighbours each needs.*Set `neighbors` lower"):
        quick("spreading").set_params(neighbors=49_000).fit(x, y)


def test_equal_rows_share_a_node():
    first, places = distinct_rows(np.array([[1.0, 0], [2, 2], [1, -0.0], [2, 2]]))
    assert (list(first), list(places)) == ([0, 1], [0, 1, 0, 1])


def test_renumbering_a_large_graph_changes_no_edge(monkeypatch):
    x = np.vstack([cloud(50, 3), cloud(10, 3)])
    plain = Graph(x)
    monkeypatch.setattr("fewlabel.graph.knn.CACHED_NODES", 0)
    renumbered = Graph(x)
    assert (renumbered.row_of_node != plain.row_of_node).any()
    assert (renumbered.points[renumbered.node_of_row] == x).all()
    assert (x[renumbered.row_of_node] == renumbered.points).all()
    edges = [g.weights[g.node_of_row][:, g.node_of_row].toarray() for g in (plain, renumbered)]
    assert (edges[0] == edges[1]).all()


def test_weights_are_calders():
    x = cloud(40, 3)
    squared = cdist(x, x, "sqeuclidean")
    reach = np.sort(squared)[:, [5]]
    directed = np.exp(-4 * squared / reach) * (squared <= reach) * (squared > 0)
    assert Graph(x, 5).weights.toarray() == pytest.approx((directed + directed.T) / 2, abs=1e-6)


@given(seed=st.integers(0, 999), classes=st.integers(2, 4))
def test_solvers_equal_dense_references(seed, classes):
    graph = Graph(cloud(60, 10, seed))
    codes = np.where(np.arange(60) < 9, np.arange(60) % classes, -1)
    y, w = graph.seeds(codes, classes), graph.weights.toarray().astype(float)
    degrees = np.diag(w.sum(1))
    laplacian = degrees - w

    free = np.linalg.solve(laplacian[9:, 9:], w[9:, :9] @ y[:9])
    assert solve.harmonic(graph, y) == pytest.approx(np.vstack([y[:9], free]), abs=1e-4)

    s = w / np.sqrt(np.outer(w.sum(1), w.sum(1)))
    spread = np.linalg.solve(np.eye(60) - 0.9 * s, 0.1 * y)
    assert solve.spreading(graph, y, 0.9) == pytest.approx(spread, abs=1e-5)

    sources = y - (codes >= 0)[:, None] * y[:9].mean(0)
    walked = np.zeros_like(sources, float)
    for _ in range(1000):  # The paper's own iteration.
        walked += (sources - laplacian @ walked) / w.sum(1, keepdims=True)
    assert solve.poisson(graph, y, 0, 1e-4) == pytest.approx(walked, abs=1e-3)
    decayed = np.linalg.solve(laplacian + 0.1 * degrees, sources)
    assert solve.poisson(graph, y, 0.1, 1e-4) == pytest.approx(decayed, abs=1e-3)


def test_fifty_thousand_rows_need_little_memory():
    x = cloud(50_000, 2)
    truth = np.arange(50_000) % 2
    x[:, 0] += 9 * truth
    tracemalloc.start()
    model = quick("poisson").fit(x, np.where(np.arange(50_000) < 10, truth, -1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert (model.transduction_ == truth).mean() > 0.99
