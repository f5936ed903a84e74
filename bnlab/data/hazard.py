"""Who dies when: the estimate of Kaplan and Meier, and Cox's model with effects that may change over time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from bnlab.blas import one_blas_thread

PERIODS = 6  # an effect that changes over time is constant within each
FALSE_CHOICES = 0.2  # how many columns of noise each test is expected to let through, however many there are
CLEAR_RIDGE = 0.5  # on an effect that a test has shown. It only keeps the estimate finite.


class FollowUp(NamedTuple):
    """How long each patient was followed, and how that ended."""

    times: np.ndarray  # each patient's last time, as its rank among the distinct times
    died: np.ndarray
    weights: np.ndarray

    def at_each_time(self, values: np.ndarray | float) -> np.ndarray:
        """The weighted sum of the values over the patients whose follow-up ends at each time."""
        return np.bincount(self.times, self.weights * values)

    def at_risk(self, values: np.ndarray | float) -> np.ndarray:
        """The weighted sum of the values over the patients who are still followed at each time."""
        return np.cumsum(self.at_each_time(values)[::-1])[::-1]


@one_blas_thread()
def survival_to_the_end(follow_up: FollowUp, columns: Sequence[np.ndarray]) -> np.ndarray:
    """S(end | x) / S(last seen | x) for each patient, whose x are these columns of states, numbered from 0.

    A column that clearly tells who dies, or who is censored, is hardly shrunk. The others share a ridge that lets the
    log risk vary by about 1 in all, so that many columns of noise cannot decide it. Then each column whose effect
    clearly changes over time gets an effect for each period. With no columns, this is Kaplan and Meier's estimate.
    """
    model = _Cox(follow_up, np.zeros(follow_up.times.max() + 1, int))
    risks = np.ones((1, len(follow_up.times)))
    if not columns or not follow_up.died.any():
        return model.survival(risks)
    level = FALSE_CHOICES / len(columns)
    was_lost = ~follow_up.died & (follow_up.times < follow_up.times.max())
    tests = model.tests(risks, columns), _Cox(follow_up._replace(died=was_lost), model.periods).tests(risks, columns)
    ridges = np.where(np.minimum(*tests) < level, CLEAR_RIDGE, len(columns))
    risks = model.fitted_risks(columns, ridges, [])

    by_period = _Cox(follow_up, _periods(follow_up))
    tests_of_change = by_period.tests(risks.repeat(by_period.n_periods, axis=0), columns)
    changing = [states for states, p_value in zip(columns, tests_of_change, strict=True) if p_value < level]
    if by_period.n_periods == 1 or not changing:
        return model.survival(risks)
    return by_period.survival(by_period.fitted_risks(columns, ridges, changing))


def log_rank_tests(follow_up: FollowUp, columns: Sequence[np.ndarray]) -> np.ndarray:
    """For each column of states, the p-value that it makes no difference to the deaths, early or late."""
    if not follow_up.died.any():
        return np.ones(len(columns))
    overall = _Cox(follow_up, np.zeros(follow_up.times.max() + 1, int))
    by_period = _Cox(follow_up, _periods(follow_up))
    risks = np.ones((by_period.n_periods, len(follow_up.times)))
    throughout = overall.tests(risks[:1], columns)
    at_best_point = by_period.tests(risks, columns, n_effects=2)
    return 2 * np.minimum(throughout, by_period.n_periods * at_best_point)  # by Bonferroni, for the best of several


def _periods(follow_up: FollowUp) -> np.ndarray:
    """The period of each time. Each has about the same cumulative hazard, so it matters as much to survival."""
    hazards = follow_up.at_each_time(follow_up.died) / follow_up.at_risk(1)
    before = np.cumsum(hazards) - hazards
    return np.unique(np.minimum(PERIODS * before // hazards.sum(), PERIODS - 1), return_inverse=True)[1]


class _Cox:
    """Cox's model, with ties by Breslow. `risks[period, patient]` are the relative risks exp(x·β)."""

    def __init__(self, follow_up: FollowUp, periods: np.ndarray) -> None:
        self.follow_up = follow_up
        self.periods = periods
        self.n_periods = int(periods[-1]) + 1
        self.in_period = periods == np.arange(self.n_periods)[:, None]  # [period, time]
        self.deaths = follow_up.at_each_time(follow_up.died)  # [time]
        self.observed = self.in_period[:, follow_up.times] * follow_up.died * follow_up.weights  # [period, patient]

    def at_risk(self, risks: np.ndarray) -> np.ndarray:
        """The sum of the risks of those who are still followed at each time."""
        return np.choose(self.periods, [self.follow_up.at_risk(own) for own in risks])

    def expected(self, risks: np.ndarray, at_risk: np.ndarray) -> np.ndarray:
        """The deaths that these risks expect of each patient in each period."""
        cumulative_hazards = np.cumsum(self.in_period * (self.deaths / at_risk), axis=1)
        return self.follow_up.weights * risks * cumulative_hazards[:, self.follow_up.times]

    def tests(self, risks: np.ndarray, columns: Sequence[np.ndarray], n_effects: int = 1) -> np.ndarray:
        """For each column, the p-value of the log-rank test, Σ(O - E)² / E, that these risks explain its deaths.

        With several periods, deaths before and after a point in time are counted apart, at the most telling point. A
        state then has two effects to test, unless the risks hold its overall effect already.
        """
        expected = self.expected(risks, self.at_risk(risks))
        p_values = []
        for states in columns:
            so_far = np.cumsum(
                [[np.bincount(states, own) for own in deaths] for deaths in (self.observed, expected)], 1
            )
            seen, due = np.stack((so_far, so_far[:, -1:] - so_far), axis=2)  # [point, before or after, state]
            terms = np.divide((seen - due) ** 2, due, out=np.zeros_like(due), where=due > 1e-9)
            df = n_effects * (np.count_nonzero(due[-1, 0] > 1e-9) - 1)
            p_values.append(special.chdtrc(df, terms.sum(axis=(1, 2)).max()) if df > 0 else 1.0)
        return np.array(p_values)

    def fitted_risks(self, columns: Sequence[np.ndarray], ridges: np.ndarray, changing: list[np.ndarray]) -> np.ndarray:
        """The risks that maximise the partial likelihood, less ridge·β²/2 for each effect.

        Each state of the `columns` has an effect, and each state of the `changing` ones another in each period.
        """
        steady = self._indicators(columns)
        varying = self._indicators(changing)
        n_steady = steady.shape[1]
        penalties = np.repeat(ridges, [states.max() + 1 for states in columns])
        penalties = np.append(penalties, np.full(varying.shape[1] * self.n_periods, CLEAR_RIDGE))

        def log_risks_of(beta: np.ndarray) -> np.ndarray:
            logs = steady @ beta[:n_steady] + (varying @ beta[n_steady:].reshape(-1, self.n_periods)).T
            return np.maximum(logs - logs.max(), -300)  # so that exp neither overflows nor gives 0

        def loss_and_gradient(beta: np.ndarray) -> tuple[float, np.ndarray]:
            log_risks = log_risks_of(beta)
            risks = np.exp(log_risks)
            at_risk = self.at_risk(risks)
            likelihood = np.vdot(self.observed, log_risks) - self.deaths @ np.log(at_risk)
            residuals = self.observed - self.expected(risks, at_risk)
            gradient = np.append(steady.T @ residuals.sum(axis=0), varying.T @ residuals.T)
            return (penalties * beta) @ beta / 2 - likelihood, penalties * beta - gradient

        best = optimize.minimize(loss_and_gradient, np.zeros(len(penalties)), jac=True, method="L-BFGS-B")
        return np.exp(log_risks_of(best.x))

    def survival(self, risks: np.ndarray) -> np.ndarray:
        """Each patient's probability of outliving all the deaths after that patient's last time.

        Each time with deaths gives Kaplan and Meier's factor, raised to the patient's risk over the mean risk of those
        still followed.
        """
        followed = self.follow_up.at_risk(1)
        factors = np.maximum(1 - self.deaths / followed, 1e-300)  # 0 has no logarithm
        so_far = np.cumsum(self.in_period * -np.log(factors) * followed / self.at_risk(risks), axis=1)
        later = so_far[:, -1:] - so_far[:, self.follow_up.times]
        return np.exp(-(risks * later).sum(axis=0))

    def _indicators(self, columns: Sequence[np.ndarray]) -> sparse.csr_array:
        """A row for each patient, with a 1 for each of the patient's states."""
        n_patients = len(self.follow_up.times)
        if not columns:
            return sparse.csr_array((n_patients, 0))
        ends = np.cumsum([int(states.max()) + 1 for states in columns])
        places = (np.column_stack(columns) + np.append(0, ends[:-1])).ravel()
        starts = np.arange(n_patients + 1) * len(columns)
        return sparse.csr_array((np.ones(len(places)), places, starts), shape=(n_patients, ends[-1]))


def survival_and_influences(follow_up: FollowUp) -> tuple[float, np.ndarray]:
    """Kaplan and Meier's estimate after the last time, and each patient's part in its error.

    The squares of the parts sum to Greenwood's variance. Summed first within groups, they allow for those too.
    """
    at_risk = follow_up.at_risk(1)
    deaths = follow_up.at_each_time(follow_up.died)
    hazards = np.minimum(deaths / at_risk, 1)
    survival = float(np.prod(1 - hazards))
    per_survivor = np.divide(1, at_risk * (1 - hazards), out=np.zeros(len(hazards)), where=hazards < 1)
    surprises = follow_up.died * per_survivor[follow_up.times] - np.cumsum(hazards * per_survivor)[follow_up.times]
    return survival, -survival * follow_up.weights * surprises


def share_of_evidence(follow_up: FollowUp) -> float:
    """What these patients tell about survival, as a share of what they would tell if none were censored.

    It is the binomial variance S (1 − S) / n over Greenwood's, S² Σ deaths / (at risk × survivors).

    >>> round(share_of_evidence(FollowUp(np.arange(4), np.array([False, True, False, False]), np.ones(4))), 2)
    0.75
    """
    at_risk = follow_up.at_risk(1)
    deaths = follow_up.at_each_time(follow_up.died)
    survivors = at_risk - deaths
    if not deaths.any() or survivors.min() <= 0:
        return 1.0
    survival = np.prod(survivors / at_risk)
    greenwood = survival**2 * np.sum(deaths / (at_risk * survivors))
    return float(min(survival * (1 - survival) / at_risk[0] / greenwood, 1))


def still_followed(follow_up: FollowUp) -> np.ndarray:
    """For each patient, the probability of not being censored before that patient's last time.

    This is Kaplan and Meier's estimate with censoring as its event. At a tied time the deaths come first.
    """
    censored = follow_up.at_each_time(~follow_up.died)[:-1]
    later = follow_up.at_risk(1)[1:]
    return np.append(1, np.cumprod(later / (later + censored)))[follow_up.times]
