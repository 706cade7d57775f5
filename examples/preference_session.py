"""Tune a coffee recipe for each guest from nothing but "this cup is better".

The guests are simulated. How strong they like it depends on the hour, and how sweet on their age;
the weather means nothing. The library is told none of this.
"""

import numpy as np

import dacl

random = np.random.default_rng(0)
recipes = dacl.PreferenceLibrary(bounds={"coffee_g": (8, 24), "sugar_g": (0, 12)}, seed=0)


def new_guest():
    hour, age, weather = random.uniform([6, 18, -5], [22, 80, 35]).tolist()
    return {"hour": hour, "age": age, "weather": weather}


def displeasure(guest, cup):
    coffee, sugar = 28 - 0.85 * guest["hour"], 13 - 0.15 * guest["age"]
    return 0.7 * abs(cup["coffee_g"] - coffee) / 16 + 0.3 * abs(cup["sugar_g"] - sugar) / 12


def serve(guest):
    """How far from the guest's liking the first guess is, and the best after six tastings."""
    episode = recipes.start(guest)
    first = episode.best()
    for _ in range(6):
        a, b = episode.ask()
        # Guests often get it wrong when two cups are nearly as good.
        a_is_better = displeasure(guest, b) - displeasure(guest, a) > random.logistic(scale=0.02)
        episode.tell(a if a_is_better else b)
    episode.finish()
    return displeasure(guest, first), displeasure(guest, episode.best())


print("guests    first guess  after 6 tastings")
for count in (5, 20, 75):
    served = len(recipes)
    first, last = np.mean([serve(new_guest()) for _ in range(count)], axis=0)
    print(f"{served + 1:>3}-{len(recipes):<3}  {first:>12.3f}  {last:>16.3f}")

for weights in (recipes.problem_weights, recipes.solution_weights):
    print(", ".join(f"{name} {weight:.2f}" for name, weight in weights.items()))
