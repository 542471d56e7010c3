"""Test scores of pupils in 96 classes in 32 schools in 8 districts, non-centred."""

import numpy as np
import pymc as pm

SOURCE = "Constructed"
DIFFICULTY = "hard"
REAL_DATA = False
# The three spreads trade off against each other, and need short steps.
REFERENCE = {"draws": 7000, "target_accept": 0.97, "ess": 2000, "budget_seconds": 240}


def model() -> pm.Model:
    rng = np.random.default_rng(501)
    district_of = np.repeat(np.arange(8), 4)
    school_of = np.repeat(np.arange(32), 3)
    class_of = np.repeat(np.arange(96), rng.integers(3, 10, 96))
    schools = rng.normal(0, 3, 8)[district_of] + rng.normal(0, 4, 32)
    classes = schools[school_of] + rng.normal(0, 3, 96)
    earlier = rng.normal(size=len(class_of))
    scores = rng.normal(50 + classes[class_of] + 5 * earlier, 8)

    coords = {"district": list("ABCDEFGH"), "school": np.arange(32), "class": np.arange(96)}
    with pm.Model(coords=coords) as m:
        pretest = pm.Data("pretest", earlier)
        grand = pm.Normal("grand", 50, 15)
        slope = pm.Normal("slope", 0, 10)
        sd_district = pm.HalfNormal("sd_district", 5)
        sd_school = pm.HalfNormal("sd_school", 5)
        sd_class = pm.HalfNormal("sd_class", 5)
        z_district = pm.Normal("z_district", dims="district")
        z_school = pm.Normal("z_school", dims="school")
        z_class = pm.Normal("z_class", dims="class")
        district = pm.Deterministic(
            "district_mean", grand + sd_district * z_district, dims="district"
        )
        school = pm.Deterministic(
            "school_mean", district[district_of] + sd_school * z_school, dims="school"
        )
        room = school[school_of] + sd_class * z_class
        sigma = pm.HalfNormal("sigma", 10)
        pm.Normal("score", room[class_of] + slope * pretest, sigma, observed=scores)
    return m
