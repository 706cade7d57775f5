"""Bayesian learning of the solution weights and of beta.

Our reading of Abdel-Aziz, Strickert and Hüllermeier (2014). A particle is beta times the weights,
which makes the model a logistic regression on differences of local distances.
"""

from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.random import Generator

from dacl._core.learning.logistic import log_sigmoid_sums
from dacl.arrays import Floats
from dacl.preferences.space import ChoiceModel, Pairs, Points, Space, chances_from, draw

SolutionLearner: TypeAlias = Literal["marginal", "plug-in"]

PARTICLES = 300
IDEALS = 32
FIRST_BETA = 20.0
FIRST_BETAS = (4, 128)
# An oracle that never errs would drive beta up without end, and one that guesses down to 0.
BETA_LIMITS = (0.5, 1024)
SHRINKAGE = 0.9
# One long episode can leave a single particle, and its copies must still move apart.
LEAST_SPREAD = 0.02


class Ensemble(NamedTuple):
    particles: Floats
    logs: Floats  # The logarithm of each particle's chance, up to a constant.
    estimate: Floats

    @classmethod
    def prior(cls, space: Space, random: Generator) -> Self:
        weights = random.dirichlet(np.ones(len(space.attributes)), PARTICLES)
        low, high = FIRST_BETAS
        betas = low * (high / low) ** random.random((PARTICLES, 1))
        estimate = admissible(space, np.full_like(weights[:1], FIRST_BETA / weights.shape[1]))[0]
        return cls(admissible(space, betas * weights), np.zeros(PARTICLES), estimate)

    @property
    def model(self) -> ChoiceModel:
        return ChoiceModel.of(self.estimate)

    def updated(
        self, space: Space, pairs: Pairs, ideals: Points, drawn_by: ChoiceModel, random: Generator
    ) -> Self:
        """Weigh each particle by its mean likelihood over `ideals`, drawn under another model."""
        features = space.features(ideals, pairs).transpose(1, 0, 2).reshape(-1, len(self.estimate))
        models = np.vstack([self.particles, drawn_by.beta * drawn_by.weights])
        margins = (features @ models.T).reshape(len(pairs), -1)
        fits = log_sigmoid_sums(margins).reshape(len(ideals), len(models)).T
        ratios = fits[:-1] - fits[-1]
        most = ratios.max(axis=1)
        logs = self.logs + most + np.log(np.exp(ratios - most[:, None]).sum(axis=1))
        chances, particles = chances_from(logs), self.particles
        estimate = chances @ particles
        # Resample when the effective sample size falls below half of the particles.
        if chances @ chances * PARTICLES > 2:
            # The kernel of Liu and West (2001) spreads the copies and keeps their variance.
            log_particles = np.log(np.maximum(particles, 1e-12))
            mean = chances @ log_particles
            variance = chances @ (log_particles - mean) ** 2
            spread = np.sqrt((1 - SHRINKAGE**2) * variance).clip(LEAST_SPREAD)
            drawn = log_particles[draw(chances, PARTICLES, random)]
            centres = SHRINKAGE * drawn + (1 - SHRINKAGE) * mean
            noise = spread * random.standard_normal(centres.shape)
            particles = admissible(space, np.exp(centres + noise))
            logs = np.zeros(PARTICLES)
        return type(self)(particles, logs - logs.max(), estimate)


def admissible(space: Space, particles: Floats) -> Floats:
    """Limit beta, and give each weight that the user chose its declared share."""
    declared = np.array([attribute.weight for attribute in space.attributes.values()])
    free = np.array([not attribute.weight_is_fixed for attribute in space.attributes.values()])
    weights = np.tile(declared / declared.sum(), (len(particles), 1))
    learned = particles[:, free] / particles[:, free].sum(axis=1, keepdims=True)
    weights[:, free] = learned * weights[0, free].sum()
    limited: Floats = weights * particles.sum(axis=1, keepdims=True).clip(*BETA_LIMITS)
    return limited
