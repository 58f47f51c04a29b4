"""What every confidence interval here rests on."""

from scipy.special import stdtrit


def t_quantile(freedom: float) -> float:
    """Student's t at 97.5%: the standard errors on each side of a 95% interval."""
    return float(stdtrit(freedom, 0.975))
