"""A plain float64 scan, written from the documented meaning of a distance. It shares no code."""

import math
import operator
import re
from collections import Counter
from dataclasses import replace

import numpy as np

import dacl


def nearest(distances, k=None, radius=math.inf):
    """Distances and positions of the best, ties to the earlier."""
    order = np.argsort(distances, kind="stable")
    order = order[distances[order] <= radius][:k]
    return distances[order], order


def tie_key(distance):
    """A distance rounded to 41 binary digits, halves upwards."""
    fraction, exponent = np.frexp(distance)
    return np.ldexp(np.floor(fraction * 2**41 + 0.5), exponent - 41)


def nearest_cases(distances, k=None, radius=math.inf):
    """As `nearest`, for a library: distances that differ only by rounding tie, at the first's."""
    keys, order = nearest(tie_key(distances), k, tie_key(radius))
    firsts = order[np.searchsorted(keys, keys)]
    return np.minimum(distances[firsts], radius), order


def point_distances(points, query, metric):
    if metric == "cosine":
        return 1 - points @ query / np.linalg.norm(points, axis=1) / np.linalg.norm(query)
    total = np.zeros(len(points))
    for column, asked in zip(points.T, query, strict=True):
        total += (column - asked) ** 2 if metric == "euclidean" else np.abs(column - asked)
    return np.sqrt(total) if metric == "euclidean" else total


def missing(value):
    return value is None or (not isinstance(value, np.ndarray) and value != value)


def side(amount, above):
    return amount[above] if isinstance(amount, tuple) else amount


def shaped(attribute, asked, value, extent, above):
    gap = abs(asked - value)
    if attribute.free == ("above" if above else "below"):
        return 0.0
    if isinstance(attribute, dacl.Threshold):
        return float(gap > side(attribute.within, above))
    if isinstance(attribute, dacl.Sigmoid):
        excess = (gap - side(attribute.midpoint, above)) / side(attribute.scale, above)
        return 1 / (1 + math.exp(min(700, -excess)))
    excess = max(0.0, gap - side(attribute.tolerance, above))
    if isinstance(attribute, dacl.Exponential):
        return 1 - math.exp(-excess / side(attribute.scale, above))
    span = extent if attribute.span is None else side(attribute.span, above)
    return min(1.0, excess / (span - side(attribute.tolerance, above))) if excess else 0.0


def lineage(parents, name):
    line = [name]
    while parents[line[-1]] is not None:
        line.append(parents[line[-1]])
    return line


def wu_palmer(parents, a, b):
    if a == b or a not in parents or b not in parents:
        return float(a == b)
    offset = sum(parent is None for parent in parents.values()) == 1
    line_a, line_b = lineage(parents, a), lineage(parents, b)
    shared = len(set(line_a) & set(line_b))
    return 2 * (shared - offset) / (len(line_a) + len(line_b) - 2 * offset)


def vector_distance(attribute, a, b):
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    if attribute.metric == "euclidean":
        return min(1.0, math.dist(a, b) / attribute.span)
    return (1 - math.fsum(a * b) / math.sqrt(math.fsum(a * a) * math.fsum(b * b))) / 2


def kilometres(a, b):
    """Vincenty's formula for a sphere."""
    (north_a, east_a), (north_b, east_b) = np.radians(np.array([a, b], np.float64))
    sin_a, cos_a, sin_b, cos_b = (f(x) for x in (north_a, north_b) for f in (math.sin, math.cos))
    sin_east, cos_east = math.sin(east_b - east_a), math.cos(east_b - east_a)
    across = math.hypot(cos_b * sin_east, cos_a * sin_b - sin_a * cos_b * cos_east)
    return round(6371.0088 * math.atan2(across, sin_a * sin_b + cos_a * cos_b * cos_east), 10)


def kilometres_across(places):
    north, east = np.radians(np.array(places, np.float64)).T
    box = np.ptp([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], 1)
    return 2 * 6371.0088 * math.asin(min(1, np.linalg.norm(box) / 2))


def words_in(attribute, text):
    words = (
        re.findall(r"[^\W_]+", text) if attribute.tokenizer is None else attribute.tokenizer(text)
    )
    return Counter(word.casefold() for word in words)


def word_statistics(attribute, texts):
    bags = [words_in(attribute, text) for text in texts]
    mean_length = sum(bag.total() for bag in bags) / max(1, len(bags))
    return len(bags), mean_length or 1, Counter(word for bag in bags for word in bag)


def words_distance(attribute, asked, value, statistics):
    count, mean_length, having = statistics
    query, case = words_in(attribute, asked), words_in(attribute, value)
    if not query or not case:
        return float(query != case)

    def bm25(text):
        damping = attribute.k1 * (1 - attribute.b + attribute.b * text.total() / mean_length)
        return math.fsum(
            repeats
            * math.log(1 + (count - having[word] + 0.5) / (having[word] + 0.5))
            * (text[word] * (attribute.k1 + 1) / (text[word] + damping))
            for word, repeats in query.items()
            if word in text
        )

    return 1 - min(1.0, bm25(case) / bm25(query))


def text_distance(attribute, asked, value):
    from rapidfuzz import distance

    names = {"damerau": "DamerauLevenshtein", "jaro_winkler": "JaroWinkler"}
    method = getattr(distance, names.get(attribute.method, attribute.method.title()))
    fold = str.casefold if attribute.ignore_case else str
    return 1 - method.normalized_similarity(fold(asked), fold(value))


def extent_of(attribute, asked, present):
    """What a measure takes from all the stored values."""
    match attribute:
        case dacl.Numeric():
            covered = [asked, *present, *(attribute.bounds or ())]
            return max(covered) - min(covered)
        case dacl.Location():
            return kilometres_across([asked, *present])
        case dacl.Words():
            return word_statistics(attribute, present)


def local_distance(attribute, asked, value, extent):
    if missing(value):
        return attribute.unknown
    match attribute:
        case dacl.Nominal():
            return float(asked != value)
        case dacl.Ordinal(levels=levels):
            return abs(levels.index(asked) - levels.index(value)) / max(1, len(levels) - 1)
        case dacl.Cyclic(period=period, levels=levels):
            if levels:
                asked, value, period = levels.index(asked), levels.index(value), len(levels)
            gap = abs(asked - value) % period
            return min(gap, period - gap) / (period / 2)
        case dacl.Table(similarities=rows, levels=levels):
            if asked in levels and value in levels:
                return 1 - rows[levels.index(asked)][levels.index(value)]
            return float(asked != value)
        case dacl.Taxonomy(tree=parents):
            return 1 - wu_palmer(parents, asked, value)
        case dacl.Tags():
            either = set(asked) | set(value)
            return 1 - len(set(asked) & set(value)) / len(either) if either else 0.0
        case dacl.Vector():
            return vector_distance(attribute, asked, value)
        case dacl.Location(span=span, tolerance=tolerance, curve=curve):
            curve = curve or dacl.Numeric(span, tolerance)
            return shaped(curve, 0, kilometres(asked, value), extent, True)
        case dacl.Words():
            return words_distance(attribute, asked, value, extent)
        case dacl.Text():
            return text_distance(attribute, asked, value)
        case dacl.Custom(similarity=similarity):
            return 1 - similarity(asked, value)
    if attribute.relative:
        amounts = {
            name: share * abs(asked) or 1e-300 for name, share in attribute.amounts() if share
        }
        attribute = replace(attribute, relative=False, **amounts)
    sides = [value > asked] if value != asked else [False, True]
    return min(shaped(attribute, asked, value, extent, above) for above in sides)


COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def passes_operator(value, name, given, attribute):
    if name == "not":
        return not passes(value, given, attribute)
    if name == "missing" or missing(value):
        return name == "missing" and missing(value) == given
    if name == "in":
        return passes(value, list(given), attribute)
    if name == "all":
        return set(given) <= set(value)
    if name == "within":
        return kilometres(given[0], value) <= given[1]
    if isinstance(attribute, dacl.Ordinal):
        value, given = map(attribute.levels.index, (value, given))
    return COMPARISONS[name](value, given)


def meets(case, where, attributes):
    if isinstance(where, list):
        return any(meets(case, alternative, attributes) for alternative in where)
    return all(passes(case.get(name), test, attributes.get(name)) for name, test in where.items())


def passes(value, condition, attribute=None):
    if isinstance(condition, dict):
        return all(passes_operator(value, *each, attribute) for each in condition.items())
    if missing(value):
        return False
    if isinstance(condition, tuple):
        if isinstance(attribute, dacl.Ordinal):
            value, *condition = map(attribute.levels.index, (value, *condition))
        low, high = condition
        return (low is None or low <= value) and (high is None or value <= high)
    wanted = set(condition) if isinstance(condition, set | list) else {condition}
    return bool(wanted & value) if isinstance(value, set) else value in wanted


def preferred_distances(attribute, values, side):
    if isinstance(attribute, dacl.Ordinal):
        values = [None if missing(value) else attribute.levels.index(value) for value in values]
    present = [value for value in values if not missing(value)]
    if isinstance(attribute, dacl.Ordinal):
        present = [0, len(attribute.levels) - 1]
    present += getattr(attribute, "bounds", None) or []
    low, high = min(present, default=0), max(present, default=0)
    best = low if side == "low" else high
    return [attribute.unknown if missing(x) else abs(x - best) / (high - low or 1) for x in values]


def distances_from(query, cases, attributes, metric, weights, prefer, among=slice(None)):
    """To each of a list of cases, or to those at some places in it."""
    total, weight_sum = np.zeros(len(cases))[among], 0.0
    for name, attribute in attributes.items():
        asked, weight = query.get(name), weights.get(name, attribute.weight)
        if (missing(asked) and name not in prefer) or weight == 0:
            continue
        values = [case.get(name) for case in cases]
        if name in prefer:
            local = np.array(preferred_distances(attribute, values, prefer[name]))
        else:
            extent = extent_of(attribute, asked, [value for value in values if not missing(value)])
            chosen = [values[i] for i in np.arange(len(values))[among]]
            local = np.array([local_distance(attribute, asked, value, extent) for value in chosen])
        total += weight * (local * local if metric == "euclidean" else local)
        weight_sum += weight
    mean = total / (weight_sum or 1)
    return np.sqrt(mean) if metric == "euclidean" else mean


def diverse(found, k, diversity, distances_from_place):
    """The ranks that bounded greedy selection takes."""
    taken, sums = [0], np.zeros(len(found))
    while len(taken) < k:
        sums += distances_from_place(taken[-1])
        quality = tie_key((1 - diversity) * (1 - found) + diversity * sums / len(taken))
        quality[taken] = -1
        taken.append(int(quality.argmax()))
    return sorted(taken)


def scan(cases, attributes, query, k=None, *, metric="manhattan", **options):
    """Distances and ids for `cases`, a dict by id in order of arrival."""
    rows, ids = list(cases.values()), np.array(list(cases))
    measuring = rows, attributes, metric, options.get("weights") or {}
    distances = distances_from(query, *measuring, options.get("prefer") or {})
    where = {} if options.get("where") is None else options["where"]
    eligible = np.flatnonzero([meets(case, where, attributes) for case in rows])
    eligible = eligible[~np.isin(ids[eligible], options.get("exclude", []))]
    found, order = nearest_cases(distances[eligible], None, options.get("radius", math.inf))
    places = eligible[order]
    if (column := options.get("distinct")) is not None:
        values = [rows[place].get(column) for place in places]
        firsts = {}
        for rank, value in enumerate(values):
            firsts.setdefault(object() if missing(value) else value, rank)
        found, places = found[list(firsts.values())], places[list(firsts.values())]
    if options.get("diversity") and k is not None and len(found) > k:
        found, places = found[: 4 * k], places[: 4 * k]
        ranks = diverse(
            found,
            k,
            options["diversity"],
            lambda rank: distances_from(rows[places[rank]], *measuring, {}, places),
        )
        found, places = found[ranks], places[ranks]
    return found[:k].tolist(), ids[places[:k]].tolist()


def vote_weights(distances, voting=None, case_weights=1.0):
    """Each voter's share, straight from the definition in `dacl.Voting`."""
    voting, distances = voting or dacl.Voting(), np.asarray(distances, float)
    shifted = distances + voting.offset * distances.mean()
    if voting.power and not shifted.all():
        weights = (shifted == 0) * case_weights
    else:
        weights = shifted**-voting.power * case_weights
    return weights / weights.sum()


def probabilities(distances, labels, stored, voting=None, case_weights=1.0):
    """By class, from the voters' labels and the `stored` labels of all the solved cases."""
    weights, prior = vote_weights(distances, voting, case_weights), (voting or dacl.Voting()).prior
    voters = 1 / (weights**2).sum()
    chances = {}
    for label in dict.fromkeys([*labels, *stored]):
        share = sum(w for w, other in zip(weights, labels, strict=True) if other == label)
        chances[label] = (voters * share + prior * stored.count(label) / len(stored)) / (
            voters + prior
        )
    return {label: chance for label, chance in chances.items() if chance}
