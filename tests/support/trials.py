"""A simulated trial of three unequal arms, with a baseline and two later visits."""

import numpy as np
import pandas as pd


def simulated_trial():
    rng, arms = np.random.default_rng(1), np.repeat(["placebo", "low", "high"], (11, 14, 17))
    dose, age = (arms == "low") + 2 * (arms == "high"), rng.integers(30, 80, 42)
    level = rng.normal(1, 0.5, 42) + age / 100
    subjects = pd.DataFrame({"subject": [f"P{i}" for i in range(42)], "arm": arms, "age": age})
    subjects["site"] = rng.integers(1, 4, 42)
    subjects["response"] = np.where(rng.random(42) < 0.3 + 0.2 * dose, "yes", "no")
    visits = [
        subjects.assign(visit=visit, value=np.exp(level - 0.15 * i * dose + rng.normal(0, 0.3, 42)))
        for i, visit in enumerate(("baseline", "week 8", "week 16"))
    ]
    return pd.concat(visits, ignore_index=True).round(4)
