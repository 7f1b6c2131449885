"""The constants of `auto`, each with its reason. Measure a change on tables and on texts."""

import numpy as np

# Which items each stage works on

TRIAL_UNLABELED, TRIAL_LABELED = 6000, 3000
"""Cross-validation runs every learner six times, so it gets at most this many items."""
FEWEST_A_CLASS = 10
"""A sample of the labels keeps this many of a rare class, so that each fold has some."""
GRAPH_ITEMS, GRAPH_GUESSES = 100_000, 10_000_000
"""To bound time and memory, the graphs hold so many items of each kind, and items times classes."""
DISTILLED_ROWS = 20_000
"""Ten for each unit of the largest saved model, which is enough to fix their weights."""
NUMBERS_AT_ONCE = 2**25
"""Items outside the graphs are labelled in blocks of about 130 MB."""

# The learners from the labels alone

TREES = 60
"""The forest is grown seven times a fit, and is only one voice in the blend."""
LEAF_VALUES_AT_ONCE = 2**22
"""With thousands of labels and hundreds of classes, a whole forest would take gigabytes."""

# The graphs

COMPONENTS = 128
"""The principal components that distances are measured in. The search's time grows with them."""
NEIGHBORS = 12
"""Enough to keep a class connected, and few enough to stay within a small one."""
SHARPENING = 2
"""Guesses are raised to this power before they spread, so that the sure ones lead."""
SMOOTHING, CLUSTERING, DIFFUSION = 0.8, 0.85, 0.98
"""Label spreading's alpha. Guesses need only reach neighbours; bare labels must travel far."""
LEARNED_SMOOTHING, LEARNED_CLUSTERING, LEARNED_DIFFUSION = 0.9, 0.8, 0.97
"""The same on the learned distance, whose neighbours more often share a class."""
CLUSTERING_ROUNDS, LEARNED_CLUSTERING_ROUNDS = 3, 2
"""Each round moves the boundaries further, and compounds the mistakes of the last."""
TABLE_RIDGE, EMBEDDING_RIDGE = 0.1, 0.5
"""For the learned distance. An embedding's own distance is good already, so it changes less."""
FEWEST_AXES, SPARE_AXES = 40, 10
"""The learned distance keeps more axes than classes, for what the guesses have missed."""
LEAST_CUT = 5e-4
"""Added to the share of edges that a boundary crosses, so that two clean cuts count as equal."""
GAP_WEIGHT = 2
"""Diffusion's prior weight is this power of how many times fewer edges it cuts than smoothing."""

# The mixtures and the margin

MIXTURE_CLASSES, LEARNED_MIXTURE_CLASSES = 12, 30
"""With more classes, each Gaussian costs more and has too few items."""
MIXTURE_ROUNDS, LEARNED_MIXTURE_ROUNDS = 15, 2
"""Of EM. The learned distance was fitted to the guesses, so EM starts near its end there."""
LEARNED_MIXTURE_AXES = 30
"""The first axes part the classes, and a full covariance grows with the square of their number."""
MIXTURE_RIDGE = 0.02
"""As a share of the variance. It keeps the covariance of a small class from collapsing."""
MARGIN_CLASSES, MARGIN_STAGES = 12, 3
"""An S3VM solves a problem for each class at each stage, so both are kept few."""

# The network for small images

FEWEST_NETWORK_SECONDS = 10
"""In less time, loading PyTorch and building the graph leave none for training."""
EDGE_REGRESSION_C = 20
"""Edge features are small numbers, which scikit-learn's default would hold back too much."""
LEAST_AGREEMENT = 0.7
"""The share of its own labels that the network must get right to be worth saving."""
NETWORK_POWERS = np.geomspace(0.1, 10, 81).tolist()
"""A network may be far too sure or too unsure, so its confidence has a wide range to move in."""

# The ensemble

SHARPNESS = 2.5
"""A gap in mistakes as large as chance would make changes the weights by e to this power."""
BRIER_SHARE = 0.7
"""Of a learner's loss. Few labels give few mistakes, so near misses must count too."""
COMMON_CONFIDENCE, LEARNER_POWERS = 0.85, np.geomspace(0.05, 30, 25).tolist()
"""One of these powers brings each learner to this mean confidence, so boldness wins nothing."""
LEAST_WEIGHT = 0.01
"""A learner with less would seldom change a label, and is not run again on all items."""
CELLS_SEARCHED = 4
"""Fewer than for a graph: a mean is as good over near neighbours as over the nearest."""
NOVELTY_POINTS = 1000
"""Only large groups are marked as unlabelled clusters, and so many points find those."""

# Class sizes

VOTE_POWER = 4
"""Sharpened to this power, guesses can be counted as votes."""
LEAST_PROBABILITY = 1e-4
"""A class with no probability anywhere could not be scaled up to its size."""
SINKHORN_ROUNDS = 20
"""The sizes are estimates, and need not be met more closely than this gets."""
LEAST_COVERED = 0.8
"""If the held-out labels' classes hold fewer of the items, weights by class size would mislead."""

# Calibration

POWERS, USUAL_POWER, POWER_SPREAD = np.geomspace(0.1, 8, 45), 1.4, 0.4
"""The grid, and the log-normal prior. An average of learners is usually too unsure."""
DOUBTS, USUAL_DOUBT, DOUBT_SPREAD = np.geomspace(0.005, 0.97, 45), 0.02, 1.2
"""The same for the share spread over all classes. It is wide, since labels may mean nothing."""
USUAL_SHORTFALL = 1.75
"""In standard deviations of the labels' flow. Few items of a labelled cluster fall further."""
LEAST_KEPT_BY_FLOW = 0.3
"""A cluster with no label may still belong to the class beside it."""

# The saved model

UNITS_A_CLASS, FEWEST_UNITS, MOST_UNITS = 80, 700, 2000
"""More units follow the blend more closely, but the solve grows with their cube."""
RIDGE = 3e-5
"""Only enough to keep the solve stable: the targets are smooth already."""
DISTILLED_POWERS = np.geomspace(0.5, 4, 19).tolist()
"""Least squares blurs, so most of these sharpen."""
