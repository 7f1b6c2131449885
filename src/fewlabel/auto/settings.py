"""The constants of `auto`, each with its reason. Measure a change on tables and on texts."""

import numpy as np

# Which items each stage works on

TRIAL_UNLABELED, TRIAL_LABELED = 6000, 3000
"""Cross-validation runs every learner six times, so it gets at most this many items."""
RETESTED_LABELS = 20_000
"""Of further labels, so many train the supervised learners for one more test."""
FEWEST_A_CLASS = 10
"""A sample of the labels keeps this many of a rare class, so that each fold has some."""
GRAPH_ITEMS, GRAPH_GUESSES = 100_000, 10_000_000
"""To bound time and memory, the graphs hold so many items of each kind, and items times classes."""
TRIAL_SHARE = 0.5
"""On the larger graphs, the graph learners leave this much of their weight to the trial's blend."""
DISTILLED_ROWS = 20_000
"""Ten for each unit of the largest saved model, which is enough to fix their weights."""
NUMBERS_AT_ONCE = 2**25
"""Items outside the graphs are labelled in blocks of about 130 MB."""

# The learners from the labels alone

TREES = 60
"""The forest is grown seven times a fit, and is only one voice in the blend."""
TREE_CLASSES = 64
"""A tree's time grows with its classes. Of more, each tree takes some for one, at random."""
TABLE_CLASSES, TABLE_COLUMNS = 30, 400
"""The time of boosting and of the kernel grows with both, and beyond these they seldom lead."""
ROUNDS_BY_LABELS = {100: 30, 1000: 60, 20_000: 200}
"""Boosting's rounds, with those for other numbers in between. Few labels are soon fitted."""
BOOSTING_DEPTH, BOOSTING_RATE, BOOSTING_COLUMNS = 6, 0.25, 0.5
"""Deep enough for columns that matter together. Half the columns make the trees differ."""
LEAVES_A_ROOT, LEAF_RIDGE = 4, 1.0
"""A leaf has at least the root of the labels over the first. The second is XGBoost's default."""
SOFT_KERNEL, SHARP_KERNEL = (1, 0.1), (2, 0.01)
"""Rounds of learning the distance, and the L2 penalty: for noisy classes, and for rules."""
QUADRATIC_ALPHA, SQUARE_SIZE = 6.7, 0.35
"""The cautious regression's penalty. A standardised column's square counts for half of it."""
LANDMARKS, METRIC_LABELS = 400, 800
"""The labels that the kernel and its distance are made from. Their time grows with the cube."""
METRIC_RIDGE, IDLE_STRETCH = 0.1, 0.1
"""The second is what a direction counts for, beside the mean, if no label has shown its use."""
NARROW_CATEGORY = 24
"""With more values, each has too few labels for a tree to split on it alone."""
CATEGORY_PRIOR, ENCODED_CLASSES = 2, 30
"""A value is given so many average labels, and a column for each of the commonest classes."""

# The graphs

COMPONENTS = 128
"""The principal components that distances are measured in. The search's time grows with them."""
SOFT_LIMIT = 1.5
"""A table's values are drawn in to this many deviations, so that no one column sets a distance."""
NOISE_RIDGE, NOISE_ITEMS = 1.0, 3000
"""Added to the variance between neighbours, as a share of its mean, and the items that show it."""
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
MOST_NETWORK_CHECKS = 400
"""Labels that a network for photos is tested on, and never learns. They give about 3 points."""
NETWORK_POWERS = np.geomspace(0.1, 10, 81).tolist()
"""A network may be far too sure or too unsure, so its confidence has a wide range to move in."""

# The ensemble

STACKING_PRIOR, STACKING_ROUNDS = 4, 100
"""So many imagined labels are shared equally among the supervised learners, in EM's rounds."""
SHARPNESS = 2.5
"""A gap in mistakes as large as chance would make changes the weights by e to this power."""
BRIER_SHARE = 0.7
"""Of a learner's loss. Few labels give few mistakes, so near misses must count too."""
COMMON_CONFIDENCES, LEARNER_POWERS = (0.5, 0.99), np.geomspace(0.05, 30, 25).tolist()
"""These powers bring the learners to one mean confidence in this range: boldness wins nothing."""
USUAL_ACCURACY, USUAL_ACCURACY_WORTH = 0.85, 10
"""That confidence is the best one's accuracy, steadied by so many labels of the usual accuracy."""
LABELS_LEAD, LABELS_FOR_HALF_LEAD = 5, 150
"""The log prior of a table's supervised blend, which has half of it with so many labels a class.
The more labels, the less a graph can add, and the more it smooths rare classes away."""
SKEW_LEAD = 5
"""Added as one class takes all the labels, when too few mistakes can show harm to the others."""
LEAST_WEIGHT = 0.01
"""A learner with less would seldom change a label, and is not run again on all items."""
LEAST_LEARNED_WEIGHT = 0.05
"""The learned distance needs a second graph of all items, a third of the time, so it needs more."""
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
CHANCE_ODDS, CHANCE_ODDS_IF_EVEN = 10, 0.5
"""That labels were drawn by chance and not by class; and so if each class has about as many."""
MODEL_WORTH_A_CLASS = 15
"""The model's own count is worth so many tested labels a class where it is seldom far off: if it
has more labels than a check sample, or works on embeddings, in which classes are clusters."""
GAP_EVIDENCE = 3
"""From about this log Bayes factor for a gap on, the labels say nothing of the classes' sizes."""
FEWEST_COUNTED, MOST_COUNTED = 50, 20_000
"""Fewer unlabelled items do not show the classes' sizes, and more show them no better."""

# The decision

DECISION_ROUNDS = 8
"""Each class's threshold depends on its F1, and that on the threshold. They agree by then."""
LEAST_LIFT = 0.03
"""A class that would gain less than this share of its size is left as it is."""
MOST_EXTRA_ERRORS = 0.012
"""The share of the predictions that finding the rare classes is expected to cost, at most."""

# Calibration

POWERS, USUAL_POWER, POWER_SPREAD = np.geomspace(0.1, 8, 45), 1.15, 0.4
"""The grid, and the log-normal prior, for a blend that `BLEND_POWERS` has mostly put right."""
BLEND_POWERS, USUAL_BLEND_POWER = np.geomspace(0.3, 4, 15), 1.3
"""An average of learners is usually too unsure, which would make the classes seem alike in size."""
POWER_ROWS = 1500
"""The classes' factors are found anew for each of those powers, on so many items."""
DOUBTS, USUAL_DOUBT, DOUBT_SPREAD = np.geomspace(0.005, 0.97, 45), 0.02, 1.2
"""The same for the share spread over all classes. It is wide, since labels may mean nothing."""
USUAL_SHORTFALL = 1.75
"""In standard deviations of the labels' flow. Few items of a labelled cluster fall further."""
LEAST_KEPT_BY_FLOW = 0.3
"""A cluster with no label may still belong to the class beside it."""

# The saved model

UNITS_A_CLASS, FEWEST_UNITS, MOST_UNITS = 80, 700, 2000
"""More units follow the blend more closely, but the solve grows with their cube."""
ROWS_A_UNIT = 10
"""With so many, the units go to k-means centres, which are less noisy than single items."""
RIDGE = 3e-5
"""Only enough to keep the solve stable: the targets are smooth already."""
LEAST_STORED_SHARE = 0.15
"""The supervised models are saved too if they explain this much of the blend."""
COMPARED_ROWS, COUNTING_POWER = 3000, 8
"""The saved model is compared with the blend on so many items. At this power, scores are counts."""
DISTILLED_POWERS = np.geomspace(0.5, 4, 19).tolist()
"""Least squares blurs, so most of these sharpen."""
