"""Filtering three coordinates that rest, drift or move briskly by turns."""

import numpy as np

# Spectral densities of acceleration, in m²/s³, for standing on a table, being held out and being carried.
# A brisker one would follow a jerk sooner, but takes the outliers of glass for jerks too.
_PROCESS_NOISES = np.array([1e-7, 5e-3, 0.25])
_MODE_DURATION_S = 1.5  # how long one kind of motion tends to last
_FIRST_SPEED_M_S = 0.3
_COASTING_S = 1.0  # unseen, it is taken to slow down over about this long
_GATE_SIGMAS = 3.5  # standard deviations of the briskest motion, beyond which a measurement is trusted less
_NOISE_SAMPLES, _FIRST_NOISE_SAMPLES = 45, 3  # the noise is a mean over so many, in which the guess counts for so many
_NOISE_STEP_S = 0.11  # over longer steps, motion cannot be told from noise
_LEAST_NOISE = 0.05  # of the guess


class ImmFilter:
    """Interacting multiple models: constant-velocity Kalman filters of several agilities, mixed by how well each fits.

    One filter would either tremble at rest or lag in a reach. The measurements' noise is learnt from their own
    scatter, so it suits any model and sensor.
    """

    def __init__(self, value: np.ndarray, time_s: float, noise: float, per_metre: float = 1.0) -> None:
        """`noise` is a guess at a measurement's standard deviation. `per_metre` scales motion to other units."""
        modes = len(_PROCESS_NOISES)
        self.time_s = time_s
        self._process_noises = _PROCESS_NOISES * per_metre**2
        self._probabilities = np.full(modes, 1 / modes)
        self._states = np.zeros((modes, 3, 2))  # for each mode and axis, the value and its rate
        self._states[..., 0] = value
        self._covariances = np.tile(np.diag([noise, _FIRST_SPEED_M_S * per_metre]) ** 2, (modes, 3, 1, 1))
        self._noise, self._least_noise = np.full(3, noise**2), (_LEAST_NOISE * noise) ** 2  # variances
        self._noise_samples = _FIRST_NOISE_SAMPLES
        self._recent = [(time_s, value)]

    @property
    def value(self) -> np.ndarray:
        return self._probabilities @ self._states[..., 0]

    @property
    def rate(self) -> np.ndarray:
        return self._probabilities @ self._states[..., 1]

    def at(self, time_s: float) -> np.ndarray:
        return self.value + self.rate * _coasted_s(time_s - self.time_s)

    def shift(self, offset: np.ndarray) -> None:
        """Adds `offset` to every value, past and present."""
        self._states[..., 0] += offset
        self._recent = [(time_s, value + offset) for time_s, value in self._recent]

    def update(self, measured: np.ndarray, time_s: float) -> None:
        self._predict(time_s - self.time_s)
        self.time_s = time_s
        innovations, prior_variances = measured - self._states[..., 0], self._covariances[..., 0, 0]
        excess = np.min(np.mean(innovations**2 / (prior_variances + self._noise), axis=1)) / _GATE_SIGMAS**2
        inflation = max(excess - 1, 0) * _GATE_SIGMAS**2 * (prior_variances[-1] + self._noise)
        variances = prior_variances + self._noise + inflation
        gains = self._covariances[..., 0] / variances[..., None]
        self._states += gains * innovations[..., None]
        self._covariances -= gains[..., None] * self._covariances[..., None, 0, :]
        log_likelihoods = -0.5 * (innovations**2 / variances + np.log(variances)).sum(axis=1)
        probabilities = self._probabilities * np.exp(log_likelihoods - log_likelihoods.max())
        self._probabilities = probabilities / probabilities.sum()
        self._estimate_noise(measured, time_s)

    def _predict(self, step_s: float) -> None:
        modes = len(self._probabilities)
        changing = max(-np.expm1(-step_s / _MODE_DURATION_S), 1e-6)
        flows = ((1 - changing) * np.eye(modes) + changing / modes) * self._probabilities  # (to, from)
        self._probabilities = flows.sum(axis=1)
        shares = flows / self._probabilities[:, None]
        states = np.einsum("tf,fai->tai", shares, self._states)
        apart = self._states - states[:, None]
        covariances = np.einsum("tf,tfaij->taij", shares, self._covariances + apart[..., None] * apart[..., None, :])
        moves = np.tile([[1, _coasted_s(step_s)], [0, 1.0]], (modes, 1, 1, 1))
        moves[0, ..., 1] = 0  # the first mode is at rest
        growth = np.array([[step_s**3 / 3, step_s**2 / 2], [step_s**2 / 2, step_s]])
        self._states = (moves @ states[..., None])[..., 0]
        self._covariances = moves @ covariances @ moves.swapaxes(2, 3)
        self._covariances += self._process_noises[:, None, None, None] * growth

    def _estimate_noise(self, measured: np.ndarray, time_s: float) -> None:
        """From how far each measurement lies off the line between its neighbours."""
        self._recent = [*self._recent[-2:], (time_s, measured)]
        if len(self._recent) < 3:
            return
        (first_s, first), (middle_s, middle), _ = self._recent
        if 0 < time_s - first_s < 2 * _NOISE_STEP_S:
            along = (middle_s - first_s) / (time_s - first_s)
            scatter = (middle - first - along * (measured - first)) ** 2 / (1 + along**2 + (1 - along) ** 2)
            self._noise_samples = min(self._noise_samples + 1, _NOISE_SAMPLES)
            change = (np.minimum(scatter, _GATE_SIGMAS**2 * self._noise) - self._noise) / self._noise_samples
            self._noise = np.maximum(self._noise + change, self._least_noise)


def _coasted_s(step_s: float) -> float:
    return _COASTING_S * float(np.tanh(step_s / _COASTING_S))
