"""Search a generated catalogue of 50,000 used cars, and say why the best match is the best."""

import numpy as np

import dacl

random, count = np.random.default_rng(0), 50_000
CONDITIONS = ["poor", "fair", "good", "like new"]
BODIES = {"small": ["city", "hatchback"], "family": ["saloon", "estate"], "work": ["van", "pickup"]}

age = random.integers(0, 16, count)
catalogue = {
    "stock": [f"C{number:05}" for number in range(count)],
    "body": random.choice([body for group in BODIES.values() for body in group], count),
    "fuel": random.choice(["petrol", "diesel", "electric"], count, p=[0.55, 0.35, 0.1]),
    "condition": random.choice(CONDITIONS, count),
    "year": 2025 - age,
    "miles": ((age + 0.5) * random.uniform(4_000, 14_000, count)).astype(int),
    "price": (32_000 * 0.87**age * random.uniform(0.8, 1.2, count)).astype(int),
}

cars = dacl.CaseLibrary(
    catalogue,
    id="stock",
    target="price",
    attributes={  # fuel and year are inferred
        "body": dacl.Taxonomy(BODIES),  # a saloon is more like an estate than a van is
        "condition": dacl.Ordinal(CONDITIONS),
        "miles": dacl.Numeric(span=60_000, free="below"),  # fewer miles are never worse
    },
)

wish = {"body": "estate", "fuel": "electric", "condition": "good", "year": 2022, "miles": 20_000}
print(f"Such a car costs about {cars.predict(wish):,.0f}. The nearest for 13,000 or less:\n")
matches = cars.retrieve(wish, k=5, where={"price": (None, 13_000)}, weights={"fuel": 2})
print(matches)

best = matches[0]
print(f"\n{best.id} is {best.similarity:.0%} similar:")
for reason in matches.explain():
    if reason.id == best.id:
        verdict = f"{reason.share:.0%} of the distance" if reason.distance else "a full match"
        print(f"  {reason.attribute}: {reason.case} for {reason.query}, {verdict}")
