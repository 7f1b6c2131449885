"""Models of the labels alone. They hold only arrays, so that a model folder can keep them.

scikit-learn's estimators are imported where they are fitted: loading them would take a third of
the time of a small `predict`, which has no use for them.
"""
