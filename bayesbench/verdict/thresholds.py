"""Every threshold of the verdict, with its reason, and the checks that each form needs."""

from bayesbench.core.findings import Check, Form
from bayesbench.numerics.coupled_quantiles import TAIL_SCORE

# What `trusted` promises of a mean or an sd, and of a 5% or 95% quantile, in sds.
PROMISE, QUANTILE_PROMISE = 0.1, 0.15
# An estimate of the error is itself uncertain, so it is held to less.
TRUSTED_ERROR = 0.04
# The cross-check's figure is net of its own noise, and is the whole error, not one of its parts.
TRUSTED_CROSS_CHECK = 0.05
# A share of a variance. Laplace's mass of a light mode can be several times too low.
TRUSTED_MODE_SHARE = TRUSTED_ERROR / 4
# A share of a variance is twice the error of the sd.
TRUSTED_TAIL_SHARE = 2 * TRUSTED_ERROR
# Draws of latent variables that miss such a share miss a quantile too, by about twice as much.
TRUSTED_INNER_TAIL_SHARE = 0.05
# The density at a wall, over its peak, times 1 + z^2. A Gaussian cut at 3.7 sds has this much.
TRUSTED_WALL_HEIGHT = 0.015
# Vehtari, Simpson, Gelman, Yao and Gabry's limit for Pareto smoothed importance sampling.
TRUSTED_PARETO_K = 0.7
# With fewer effective points, the scatter between blocks says little of the error.
FEWEST_EFFECTIVE_POINTS = 100
# Independent points: five standard errors fit within the promise, as one from weights runs low.
TRUSTED_STANDARD_ERROR = 0.02
# Mass that two Gaussians share is counted twice. This much moves a mean by less than 0.04 sd.
TRUSTED_OVERLAP = 0.02
# The trapezoid rule's error on a Gaussian is 2 exp(-2 pi^2 / h^2), which is 0.4% at h = 1.8 sds.
WIDEST_SPACING = 1.8
# An error of 0.1 sd in a supplied conditional mean shows as a gap of about 0.1 in the log density.
LARGEST_DENSITY_GAP = 0.01
# The share of the mass on a face of the outer rule of supplied results.
HEAVIEST_FACE = 2e-3
# `evidence_trusted` promises 0.1. The figure is already a bound, with this many standard errors.
TRUSTED_EVIDENCE_ERROR, EVIDENCE_STANDARD_ERRORS = 0.08, 2.5
# Quantiles are promised to 0.15 sd. The figure has two standard errors, so about four fit in that.
TRUSTED_QUANTILE_ERROR, QUANTILE_STANDARD_ERRORS = 0.08, 2.0
# The 95% quantile is the mean plus 1.645 sds, so an error in both counts this many times over.
QUANTILE_OVER_MOMENT = 1 + TAIL_SCORE
# Moving the quantiles of a few outer points to the known moments may leave this much of a miss.
UNMENDED_SHARE = 0.6
# Chains with this R-hat are each worth 20 draws, so that even their errors are poorly known.
TRUSTED_R_HAT = 1.025
# About as much mass as this share of the transitions may be missed. At 4 sds it moves an sd by 2%.
TRUSTED_DIVERGENT_SHARE = 0.0025
# With a longer autocorrelation time, a divergence counts in proportion to it.
SHORT_VISIT = 4.0
# In sds. An answer that may be further off is not shown when the time runs out.
GROUNDED = 0.25
# For checks that find a fault or do not.
NONE_FOUND = 0.0

LIMITS = {
    Check.SEARCH: NONE_FOUND,
    Check.OTHER_MODE: TRUSTED_MODE_SHARE,
    Check.TAILS: TRUSTED_TAIL_SHARE,
    Check.WALL: TRUSTED_WALL_HEIGHT,
    Check.CROSS_CHECK: TRUSTED_CROSS_CHECK,
    Check.ORDER: TRUSTED_ERROR,
    Check.REWEIGHTING: TRUSTED_ERROR,
    Check.OVERLAP: TRUSTED_OVERLAP,
    Check.EDGE: TRUSTED_ERROR / 2,
    Check.SPACING: WIDEST_SPACING,
    Check.PARETO: TRUSTED_PARETO_K,
    Check.FEW_POINTS: FEWEST_EFFECTIVE_POINTS**-0.5,
    Check.SCATTER: TRUSTED_ERROR,
    Check.FAR_POINTS: TRUSTED_PARETO_K,
    Check.EVIDENCE: TRUSTED_ERROR / 2,
    Check.MISFIT: 2 * TRUSTED_ERROR,
    Check.SUPPLIED: LARGEST_DENSITY_GAP,
    Check.INNER_ERROR: TRUSTED_ERROR,
    Check.INNER_MODE: NONE_FOUND,
    Check.INNER_TAILS: TRUSTED_INNER_TAIL_SHARE,
    Check.DRAWS: TRUSTED_ERROR,
    Check.QUANTILES: TRUSTED_QUANTILE_ERROR,
    Check.MIXING: TRUSTED_R_HAT,
    Check.DIVERGENCES: TRUSTED_DIVERGENT_SHARE,
    Check.NO_ESTIMATE: NONE_FOUND,
    Check.TOLERANCE: NONE_FOUND,
    Check.TIME: NONE_FOUND,
}

# What lies where the method has no points. No form is spared these.
SURROUNDINGS = (Check.SEARCH, Check.OTHER_MODE, Check.TAILS, Check.WALL, Check.CROSS_CHECK)
_WEIGHTS = (Check.FEW_POINTS, Check.SCATTER, Check.PARETO, Check.FAR_POINTS)
REQUIRED = {
    Form.GAUSSIANS: (Check.OVERLAP, Check.REWEIGHTING, Check.PARETO, *SURROUNDINGS),
    Form.EXPANSION: (Check.REWEIGHTING, *_WEIGHTS, *SURROUNDINGS),
    Form.RULE: (Check.ORDER, *SURROUNDINGS),
    Form.BOX: (Check.ORDER, Check.EDGE, Check.SPACING, *SURROUNDINGS),
    Form.POINTS: (*_WEIGHTS, *SURROUNDINGS),
    Form.SURROGATE: (Check.EVIDENCE, Check.MISFIT, Check.ORDER, *SURROUNDINGS),
    Form.SUPPLIED: (Check.SUPPLIED, Check.ORDER, Check.EDGE, *SURROUNDINGS),
    Form.CHAINS: (
        *SURROUNDINGS[:-1],
        Check.MIXING,
        Check.DIVERGENCES,
        Check.SCATTER,
        Check.QUANTILES,
    ),
    # On top of those of the outer rule, where there are outer variables.
    Form.NESTED: (Check.INNER_ERROR, Check.INNER_MODE, Check.INNER_TAILS, Check.DRAWS),
}
# The checks whose figure estimates the answer's own error, in sds.
ERROR_ESTIMATES = (Check.ORDER, Check.SCATTER, Check.INNER_ERROR, Check.DRAWS)

# The search. Fewer starts than this miss one of two equal modes about 1% of the time or more.
FEWEST_STARTS = 8
# A mode within this log mass of the heaviest should attract more than one start.
MAJOR_MODE = 5.0

# Rules. A lower order to compare with needs at least 3 nodes, and there must be two of them.
FEWEST_CHECKED_NODES = 5
# A node with this share of a margin cannot show the posterior's width.
HEAVIEST_NODE = 0.75
# A Gaussian process has a length scale and an envelope to learn along each dimension.
FEWEST_POINTS_A_DIMENSION = 16

# Weights. The scatter between this many blocks of points, times this, estimates the error.
BLOCKS, STANDARD_ERRORS = 8, 1.5
# A Pareto shape is fitted to any tail, however slight. It matters once one point has this share,
TELLING_SHARE = 0.004
# and twice the mean weight;
TELLING_WEIGHT = 2.0
# or, of a variance, twice that share and 30 times the mean, which a normal draw has at 5.5 sds.
TELLING_SQUARE = 30.0
# Draws from a prior that round to a bound have no coordinate. This share moves no moment much.
MOST_LOST_DRAWS = 1e-3

# Chains. So many standard errors must fit within the promise: for one scalar, and for very many.
# A normal error passes the first once in a thousand times. The largest of many estimated errors
# is too large by a fifth, which makes up for their number.
MOMENT_MULTIPLES, QUANTILE_MULTIPLES = (3.3, 4.2), (3.3, 3.5)
# `tolerance` bounds the standard error of a mean, and this many times that of an sd.
SD_OVER_MEAN_ERROR = 1.5
# The mass that may lie beyond the farthest draws. More would move a quantile.
MOST_UNREACHED = 0.004
# Scouts' estimates are low by design, so a smaller share of a variance sends the chains after them.
SCOUTED_SHARE = TRUSTED_TAIL_SHARE / 4
# With this many times a variance beyond them, sending the chains further would be of no use.
BEYOND_REACH = 10.0

# A tail with a Pareto shape of a half or more has no variance. A lognormal's falls below this one.
NO_VARIANCE = 0.6

# Rays, in sds. Within 3 sds a Gaussian has 97% of its variance, and every method has points.
LEAST_REACH = 3.0
RAY_RADII = (4.5, 7.0, 10.0, 15.0, 25.0, 40.0, 70.0, 120.0, 200.0, 300.0)
# At this radius a Gaussian's variance density is exp(-20.6). Rays below FADED there are dropped.
FIRST_LOOK, FADED = 7.0, -16.0
# Further down than this, what seems to rise again along a ray is rounding error.
LOST_IN_ROUNDING = -20.0

# The cross-check compares the second moment beyond this many sds. A missed mass that would break
# the promise shows there if it lies beyond 2.5 sds, and in the plain moments if it is nearer.
TAIL_BEGINS = 2.0
# The sd of that statistic under a Gaussian, which scales the allowance for noise.
TAIL_NOISE = 0.52
# The allowance is this many standard errors, since it applies to the worst of many scalars.
NOISE_ALLOWED = 3.0
# An error beyond that is not chance, and the full allowance would hide half of the promise.
NOISE_OF_REAL_ERROR = 1.5
# However noisy the wide sample is, its standard error counts as at most this share of a variance.
MOST_NOISE = 0.04
# A smaller figure than the limit already sends more points into the tails.
SECOND_LOOK = 0.015
# So does this excess of a variance before any allowance, which may be noise or the start of more,
OPEN_EXCESS = 0.04
# and this share of one so many sds out: a point that only grazes an arm shows little of its mass.
FAR_SHARE, FAR_OUT = 5e-4, 5.0
# A round that adds so much to that share has not come to the end of a tail.
GROWING = 0.005
# Points with less weight than this are beyond MCMC's reach too, and often rounding error.
NEGLIGIBLE_WEIGHT = 1e-9

# Latent variables. A second conditional mode counts if it is this many sds from the first.
RIVAL_DISTANCE = 2.0
# In sds: how far some thousands of draws of a field reach.
FIELD_REACH = 3.5
# In a larger field weights are too uneven, so curved arms are sought only in a slice of it.
LARGEST_WEIGHED_FIELD = 48
# Up to this size rays follow every coordinate of a field. In a larger one, each coordinate's
# curvature is looked at this many sds out, and rays follow so many of the worst.
ALL_RAYS, SCREENING_RADII, SUSPECT_RAYS = 1000, (4.0, 12.0), 64
# Arms are sought around so many of the longest tails, and one with a larger share gets more points.
LONGEST_TAILS, SLIGHT_TAIL = 2, 0.002
# A normal's mass beyond 1.25 sds on one side, for which an outer point at 2 sds stands.
SIDE_MASS = 0.1

# Discrete variables. One with a smaller sd has one value with a probability of 99% or more. Its sd
# then hangs on events too rare for MCMC to see, and the promise does not extend to it.
NEARLY_CERTAIN = 0.1
# The share of a variance in the outer third of a truncated sum. Under a power law whose variance
# only just exists (exponent 3.1), 25 times as much lies beyond, which moves the sd by 1.2%.
HEAVIEST_WINDOW_EDGE = 1e-3
