"""The sizes, forms and colours of what stands in a thinned pine forest. Each is made at (0, 0)."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from .shapes import Colour, Log, Mound, ragged_edge

TALLEST_TREE = 18.0
WIDEST_REACH = 6.0  # no crown or log extends further from its middle

_GREY_SLASH, _BROWN_SLASH = (139, 131, 124), (136, 108, 88)
_BLEACHED_WOOD, _BARK = (196, 187, 174), (112, 94, 80)


def hand_pile(rng: Generator) -> Mound:
    edge = ragged_edge(rng, rng.uniform(2.4, 3.3), 0.08, rng.uniform(1, 1.12))
    return _slash(rng, edge, rng.triangular(1.0, 1.6, 2.2), rng.uniform(1.15, 1.9), lumps=0.16)


def machine_pile(rng: Generator) -> Mound:
    edge = ragged_edge(rng, rng.uniform(5, 7.5), 0.1, rng.triangular(1, 1, 1.7))
    return _slash(rng, edge, rng.uniform(1.45, 3.3), rng.uniform(1.6, 2.4), lumps=0.27)


def scaled(pile: Mound, factor: float) -> Mound:
    """Larger piles spread more than they rise."""
    return replace(pile, edge=pile.edge * factor, height=pile.height * math.sqrt(factor))


def sticks_in(pile: Mound, rng: Generator) -> list[Log]:
    """Sticks that lean on the pile's flank, with one end in the air."""
    sticks = []
    for _ in range(round(5 * pile.reach)):
        bearing, out = rng.uniform(0, math.tau), rng.uniform(0.25, 0.85)
        distance = out * pile.radius_towards(bearing)
        stick = Log(
            x=pile.x + distance * math.cos(bearing),
            y=pile.y + distance * math.sin(bearing),
            bearing=bearing + rng.normal(0, 0.7),
            length=rng.uniform(0.7, 1.1) * math.sqrt(pile.reach),
            radius=rng.uniform(0.025, 0.05),
            height=pile.base + (pile.height - pile.base) * (1 - out**pile.power) + 0.05,
            slope=rng.uniform(-0.9, 0),
            colour=_between(rng, _BLEACHED_WOOD, _BARK),
        )
        sticks.append(stick)
    return sticks


def tree(rng: Generator) -> Mound:
    height = rng.uniform(6, TALLEST_TREE)
    edge = ragged_edge(rng, (1.8 + 0.28 * height) * rng.uniform(0.85, 1.15), 0.16)
    base = height * rng.uniform(0.1, 0.5)  # low boughs give rims of a pile's height
    colour = _between(rng, (58, 88, 50), (92, 116, 62))
    return Mound(0, 0, edge, height, base, rng.uniform(1.1, 1.8), 0.6, colour, 0.2)


def sapling(rng: Generator) -> Mound:
    height = rng.uniform(1, 4.5)
    edge = ragged_edge(rng, (0.7 + 0.45 * height) * rng.uniform(0.8, 1.2), 0.16)
    colour = _between(rng, (66, 102, 54), (100, 130, 68))
    return Mound(0, 0, edge, height, 0.2 * height, rng.uniform(0.8, 1.3), 0.25, colour, 0.18)


def shrub(rng: Generator) -> Mound:
    height = rng.uniform(0.4, 1.6)
    edge = ragged_edge(rng, rng.uniform(1.2, 4), 0.22, rng.uniform(1, 1.7))
    colour = _between(rng, (78, 112, 58), (118, 138, 88))
    return Mound(0, 0, edge, height, 0.35 * height, rng.uniform(2.5, 4), 0.2, colour, 0.16)


def rock(rng: Generator) -> Mound:
    diameter = rng.triangular(0.5, 0.8, 3)
    height = diameter * rng.uniform(0.2, 0.45)
    edge = ragged_edge(rng, diameter, 0.1, rng.uniform(1, 1.6))
    colour = _between(rng, (150, 150, 151), (186, 183, 181))
    return Mound(0, 0, edge, height, 0.3 * height, rng.uniform(3, 5), 0.03, colour, 0.05)


def log(rng: Generator) -> Log:
    radius = rng.uniform(0.1, 0.25)
    colour = _between(rng, _BLEACHED_WOOD, _BARK)
    return Log(0, 0, rng.uniform(0, math.pi), rng.uniform(3, 10), radius, radius, 0, colour)


def _slash(rng: Generator, edge: np.ndarray, height: float, power: float, lumps: float) -> Mound:
    colour = _between(rng, _GREY_SLASH, _BROWN_SLASH)
    return Mound(0, 0, edge, height, rng.uniform(0.1, 0.25), power, lumps, colour, 0.2)


def _between(rng: Generator, one: Colour, other: Colour) -> Colour:
    share = rng.random()
    red, green, blue = (a + share * (b - a) for a, b in zip(one, other, strict=True))
    return red, green, blue
