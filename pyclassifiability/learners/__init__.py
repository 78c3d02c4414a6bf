"""The models, each a learner that is fitted to a training set."""
