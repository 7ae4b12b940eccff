"""The tuned constants of the sampler and the estimator. They are the same for all data.

`python -m benchmarks.constants` switches each off in turn, and shows what it buys.
"""

# The model's prior standard deviations, on standardised columns.
LEADING_SPREAD = 2.0  # Of each column that sums up the whole pair.
DETAILS_SPREAD = 12.0  # Of the other columns together, and of the intercept.

# The model's log-odds before any label.
PRIOR_SLOPE = 4  # On the similarity, beside the matchers' opinions. With no matcher, twice this.
EVEN_SIMILARITY = 0.6  # With no matcher, where the odds are even.
STEEPEST = 5  # How far the unlikely pairs may be pushed down, so that a huge pool's do not add up.

# The queue.
OPENING = 40  # The first draws, which are nearly all hard cases.
HARD_SHARE = 0.25  # Of the later draws.
HARDNESS = 3  # A hard case is drawn by this power of the chance that the matchers are wrong.
MISTRUST = 0.04  # How often a pair that the model is sure of may be no match.
FLOOR = 0.02  # Without record reviews, draw as if there were this many unforeseeable matches to each match.
UNLIKELY = 0.005  # With them, a pair below this chance that no matcher predicts is hardly ever drawn.
LEAST_PREDICTED = 0.375  # Of the draws. Precision matters too, however few the predicted matches are.
EVERYWHERE = 0.03  # The share of a round that any pair can win, even one that has had its due.
PAIR_RUN, RECORD_RUN = 20, 8  # A reviewer gets so many pairs, or a short round's, and then so many records.
LEAST_REACH = 0.25  # A pair with less than this part of a reviewed record's chance is left to the search.

# Rechecks.
RECHECK_SHARE = 0.12  # Of all answers, at most, until mistakes are found.
RECHECKS_A_MISTAKE = 8  # More are allowed for each,
LARGEST_SHARE = 0.4  # up to this.
RANDOM_RECHECKS = 0.03  # The chance of any pair, however plain its answer.
LEAST_STAKE = 0.02  # Others are rechecked if they are expected to put this many pairs wrong.
PRIOR_MISTAKES, PRIOR_ANSWERS = 0.5, 25  # Before any recheck, one answer in fifty is expected to be wrong.
SURPRISE_SPREAD = 2.0  # How far rechecks may shift the log-odds of all the surprises in lists.
LEAST_PRIOR = 0.001  # However sure the model is, a few answers can overrule it.

# The interval. Matches that look like non-matches have a prior scale, as a share of all matches.
HIDDEN_SCALE, HIDDEN_DRAWS = 0.03, 20  # The first, plus the second over the number of draws.
PRIOR_MISSES = 2  # Matches that the model is taken to have missed, before any is drawn.
TRUSTED_SEARCHES = 4  # Reviewers are taken to search until so many more reviews have failed than succeeded.
ALLOWANCE = 1.25  # Widens it, as the model, the chances and the residuals all come from the same labels.
STOPPING_LEVEL = 0.99  # Of the interval that must meet a target, since people look again and again.

# A matcher is taken to be trained on the labels if it errs on them this many standard errors too seldom.
TOO_GOOD = 3.0
