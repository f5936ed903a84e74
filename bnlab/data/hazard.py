"""Who dies when: the estimate of Kaplan and Meier, and Cox's model of proportional hazards."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from bnlab.blas import one_blas_thread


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
def relative_risks(follow_up: FollowUp, features: sparse.csr_array, ridge: float) -> np.ndarray:
    """Each patient's exp(x·β), where β maximises Cox's partial likelihood (ties by Breslow) less ridge·|β|²/2."""
    deaths = follow_up.at_each_time(follow_up.died)

    def loss_and_gradient(beta: np.ndarray) -> tuple[float, np.ndarray]:
        log_risks = features @ beta
        log_risks = np.maximum(log_risks - log_risks.max(), -500)  # so that exp neither overflows nor gives 0
        at_risk = follow_up.at_risk(np.exp(log_risks))
        likelihood = (follow_up.weights * follow_up.died) @ log_risks - deaths @ np.log(at_risk)
        expected_deaths = np.exp(log_risks) * np.cumsum(deaths / at_risk)[follow_up.times]
        gradient = features.T @ (follow_up.weights * (follow_up.died - expected_deaths))
        return ridge * beta @ beta / 2 - likelihood, ridge * beta - gradient

    beta = optimize.minimize(loss_and_gradient, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x
    return np.exp(features @ beta)


def survival_to_the_end(follow_up: FollowUp, risks: np.ndarray) -> np.ndarray:
    """S(end | x) / S(last seen | x) for each patient: the probability of outliving all the later deaths.

    Each time with deaths gives Kaplan and Meier's factor, raised to the patient's risk over the mean risk of those
    still followed. With equal risks, this is exactly their estimate.
    """
    at_risk = follow_up.at_risk(1)
    factors = np.maximum(1 - follow_up.at_each_time(follow_up.died) / at_risk, 1e-300)  # 0 has no logarithm
    hazards = -np.log(factors) * at_risk / follow_up.at_risk(risks)
    later_hazard = np.append(np.cumsum(hazards[:0:-1])[::-1], 0)
    return np.exp(-risks * later_hazard[follow_up.times])


def survival_and_influences(follow_up: FollowUp) -> tuple[float, np.ndarray]:
    """Kaplan and Meier's estimate after the last time, and each patient's part in its error.

    The squares of the parts sum to Greenwood's variance. Summed first within groups, they allow for those too.
    """
    at_risk, deaths = follow_up.at_risk(1), follow_up.at_each_time(follow_up.died)
    hazards = np.minimum(deaths / at_risk, 1)
    survival = float(np.prod(1 - hazards))
    per_survivor = np.divide(1, at_risk * (1 - hazards), out=np.zeros(len(hazards)), where=hazards < 1)
    surprises = follow_up.died * per_survivor[follow_up.times] - np.cumsum(hazards * per_survivor)[follow_up.times]
    return survival, -survival * follow_up.weights * surprises


def still_followed(follow_up: FollowUp) -> np.ndarray:
    """For each patient, the probability of not being censored before that patient's last time.

    This is Kaplan and Meier's estimate with censoring as its event. At a tied time the deaths come first.
    """
    censored = follow_up.at_each_time(~follow_up.died)[:-1]
    later = follow_up.at_risk(1)[1:]
    return np.append(1, np.cumprod(later / (later + censored)))[follow_up.times]
